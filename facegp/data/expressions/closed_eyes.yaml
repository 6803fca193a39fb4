# A blink.
close_t_l_eyelid: 1024
close_t_r_eyelid: 1024
