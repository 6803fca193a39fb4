# Viseme 10: A:, as in "car".
open_jaw: 450
lower_t_midlip: -60
raise_b_midlip: -540
lower_t_lip_lm: -20
lower_t_lip_rm: -20
raise_b_lip_lm: -490
raise_b_lip_rm: -490
raise_l_cornerlip: -180
raise_r_cornerlip: -180
lower_t_midlip_o: -60
raise_b_midlip_o: -540
lower_t_lip_lm_o: -20
lower_t_lip_rm_o: -20
raise_b_lip_lm_o: -490
raise_b_lip_rm_o: -490
raise_l_cornerlip_o: -180
raise_r_cornerlip_o: -180
