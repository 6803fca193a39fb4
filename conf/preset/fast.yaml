# @package _global_
# Fewer starts and steps with a fixed Jacobian, and no refinement of each point.
fitter:
  terms:
    texture: {simultaneous: false}
  search: {views: 2, steps: [1, 1, 1], keep: [1, 1, 1]}
  follow: {steps: [0, 1, 2]}
  flow: {tolerance: 0.15}
  inspector: {trust: 2.0}
  sure_likeness: 0.04
  judge: {freedom: 0}
modeller:
  expressions: [open_mouth, smile]
