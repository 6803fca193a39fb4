# Both brows up.
close_t_l_eyelid: -80
close_t_r_eyelid: -80
raise_l_i_eyebrow: 160
raise_r_i_eyebrow: 160
raise_l_m_eyebrow: 190
raise_r_m_eyebrow: 190
raise_l_o_eyebrow: 150
raise_r_o_eyebrow: 150
