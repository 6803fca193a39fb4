"""The low-level MPEG-4 facial animation parameters (FAPs): all but those of the tongue, head and ears.

In their names and directions, left and right are the subject's, so left is the image's right.
"""

from typing import NamedTuple

FAP_COUNT = 68  # the length of a vector of values, in which column k − 1 is FAP k

# x is to the image's right, y is down and z is toward the camera.
LEFT, RIGHT, DOWN, UP, FORWARD = (1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0), (0, 0, 1)
OUTWARD = (0, 0, 0)  # from the iris's centre, so it differs from point to point


class Fap(NamedTuple):
    name: str
    unit: str
    direction: tuple[int, int, int]  # of a positive value


FAPS = {
    3: Fap("open_jaw", "MNS", DOWN),
    4: Fap("lower_t_midlip", "MNS", DOWN),
    5: Fap("raise_b_midlip", "MNS", UP),
    6: Fap("stretch_l_cornerlip", "MW", LEFT),
    7: Fap("stretch_r_cornerlip", "MW", RIGHT),
    8: Fap("lower_t_lip_lm", "MNS", DOWN),
    9: Fap("lower_t_lip_rm", "MNS", DOWN),
    10: Fap("raise_b_lip_lm", "MNS", UP),
    11: Fap("raise_b_lip_rm", "MNS", UP),
    12: Fap("raise_l_cornerlip", "MNS", UP),
    13: Fap("raise_r_cornerlip", "MNS", UP),
    14: Fap("thrust_jaw", "MNS", FORWARD),
    15: Fap("shift_jaw", "MW", RIGHT),
    16: Fap("push_b_lip", "MNS", FORWARD),
    17: Fap("push_t_lip", "MNS", FORWARD),
    18: Fap("depress_chin", "MNS", UP),
    19: Fap("close_t_l_eyelid", "IRISD", DOWN),
    20: Fap("close_t_r_eyelid", "IRISD", DOWN),
    21: Fap("close_b_l_eyelid", "IRISD", UP),
    22: Fap("close_b_r_eyelid", "IRISD", UP),
    23: Fap("yaw_l_eyeball", "AU", LEFT),
    24: Fap("yaw_r_eyeball", "AU", LEFT),
    25: Fap("pitch_l_eyeball", "AU", DOWN),
    26: Fap("pitch_r_eyeball", "AU", DOWN),
    27: Fap("thrust_l_eyeball", "ES", FORWARD),
    28: Fap("thrust_r_eyeball", "ES", FORWARD),
    29: Fap("dilate_l_pupil", "IRISD", OUTWARD),
    30: Fap("dilate_r_pupil", "IRISD", OUTWARD),
    31: Fap("raise_l_i_eyebrow", "ENS", UP),
    32: Fap("raise_r_i_eyebrow", "ENS", UP),
    33: Fap("raise_l_m_eyebrow", "ENS", UP),
    34: Fap("raise_r_m_eyebrow", "ENS", UP),
    35: Fap("raise_l_o_eyebrow", "ENS", UP),
    36: Fap("raise_r_o_eyebrow", "ENS", UP),
    37: Fap("squeeze_l_eyebrow", "ES", RIGHT),
    38: Fap("squeeze_r_eyebrow", "ES", LEFT),
    39: Fap("puff_l_cheek", "ES", LEFT),
    40: Fap("puff_r_cheek", "ES", RIGHT),
    41: Fap("lift_l_cheek", "ENS", UP),
    42: Fap("lift_r_cheek", "ENS", UP),
    51: Fap("lower_t_midlip_o", "MNS", DOWN),
    52: Fap("raise_b_midlip_o", "MNS", UP),
    53: Fap("stretch_l_cornerlip_o", "MW", LEFT),
    54: Fap("stretch_r_cornerlip_o", "MW", RIGHT),
    55: Fap("lower_t_lip_lm_o", "MNS", DOWN),
    56: Fap("lower_t_lip_rm_o", "MNS", DOWN),
    57: Fap("raise_b_lip_lm_o", "MNS", UP),
    58: Fap("raise_b_lip_rm_o", "MNS", UP),
    59: Fap("raise_l_cornerlip_o", "MNS", UP),
    60: Fap("raise_r_cornerlip_o", "MNS", UP),
    61: Fap("stretch_l_nose", "ENS", LEFT),
    62: Fap("stretch_r_nose", "ENS", RIGHT),
    63: Fap("raise_nose", "ENS", UP),
    64: Fap("bend_nose", "ENS", RIGHT),
}
