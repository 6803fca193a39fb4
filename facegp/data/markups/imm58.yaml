# The IMM face database. It has no nose tip, so the nose wings and base stand in.
# Left and right are the image's.
name: imm58
size: 58
parts:
  jaw: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12]
  right_eye: [13, 14, 15, 16, 17, 18, 19, 20]
  left_eye: [21, 22, 23, 24, 25, 26, 27, 28]
  right_brow: [29, 30, 31, 32, 33]
  left_brow: [34, 35, 36, 37, 38]
  mouth: [39, 40, 41, 42, 43, 44, 45, 46]
  nose: [47, 48, 49, 50, 51, 52, 53, 54, 55, 56, 57]
outline: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12]
anchors:
  left_eye: [21]
  right_eye: [13]
  nose: [49, 52, 55]
  left_mouth: [39]
  right_mouth: [43]
contours:
  left_upper_lid: [21, 22, 23, 24, 25]
  left_lower_lid: [21, 28, 27, 26, 25]
  right_upper_lid: [17, 16, 15, 14, 13]
  right_lower_lid: [17, 18, 19, 20, 13]
  upper_lip: [39, 40, 41, 42, 43]
  lower_lip: [39, 46, 45, 44, 43]
mirror_pairs:
  [[0, 12], [1, 11], [2, 10], [3, 9], [4, 8], [5, 7], [13, 21], [14, 22], [15, 23], [16, 24], [17, 25], [18, 26],
   [19, 27], [20, 28], [29, 34], [30, 35], [31, 36], [32, 37], [33, 38], [39, 43], [40, 42], [44, 46], [47, 57],
   [48, 56], [49, 55], [50, 54], [51, 53]]
