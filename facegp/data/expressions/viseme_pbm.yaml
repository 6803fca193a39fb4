# Viseme 1: p, b and m, as in "put", "bed" and "mill".
stretch_l_cornerlip: 10
stretch_r_cornerlip: 10
lower_t_midlip_o: 90
raise_b_midlip_o: 90
stretch_l_cornerlip_o: 10
stretch_r_cornerlip_o: 10
lower_t_lip_lm_o: 70
lower_t_lip_rm_o: 70
raise_b_lip_lm_o: 70
raise_b_lip_rm_o: 70
