# The jaw dropped, and the lower lip with it.
open_jaw: 500
lower_t_midlip: -40
raise_b_midlip: -600
stretch_l_cornerlip: -20
stretch_r_cornerlip: -20
raise_b_lip_lm: -540
raise_b_lip_rm: -540
raise_l_cornerlip: -200
raise_r_cornerlip: -200
lower_t_midlip_o: -40
raise_b_midlip_o: -600
stretch_l_cornerlip_o: -20
stretch_r_cornerlip_o: -20
raise_b_lip_lm_o: -540
raise_b_lip_rm_o: -540
raise_l_cornerlip_o: -200
raise_r_cornerlip_o: -200
