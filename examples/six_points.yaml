# A markup. Left and right are the image's.
name: six_points
size: 6
parts: {eyes: [0, 1], nose: [2], mouth: [3, 4], chin: [5]}
outline: [5]
mirror_pairs: [[0, 1], [3, 4]]
anchors: {left_eye: [0], right_eye: [1], nose: [2], left_mouth: [3], right_mouth: [4]}
