# Viseme 8: n and l, as in "not" and "lot".
open_jaw: 190
lower_t_midlip: -50
raise_b_midlip: -230
lower_t_lip_lm: -30
lower_t_lip_rm: -30
raise_b_lip_lm: -210
raise_b_lip_rm: -210
raise_l_cornerlip: -80
raise_r_cornerlip: -80
lower_t_midlip_o: -50
raise_b_midlip_o: -230
lower_t_lip_lm_o: -30
lower_t_lip_rm_o: -30
raise_b_lip_lm_o: -210
raise_b_lip_rm_o: -210
raise_l_cornerlip_o: -80
raise_r_cornerlip_o: -80
