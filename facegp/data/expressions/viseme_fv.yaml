# Viseme 2: f and v, as in "far" and "voice".
open_jaw: 40
lower_t_midlip: -110
stretch_l_cornerlip: 20
stretch_r_cornerlip: 20
lower_t_lip_lm: -90
lower_t_lip_rm: -90
push_b_lip: -150
lower_t_midlip_o: -110
raise_b_midlip_o: 70
stretch_l_cornerlip_o: 20
stretch_r_cornerlip_o: 20
lower_t_lip_lm_o: -90
lower_t_lip_rm_o: -90
raise_b_lip_lm_o: 50
raise_b_lip_rm_o: 50
