# @package _global_
# Fewer starts and steps, and no refinement of each point.
fitter:
  search: {views: 2, steps: [1, 1, 1], keep: [1, 1, 1]}
  follow: {steps: [0, 1, 1]}
  leap: {steps: [0, 2, 1]}
  flow: {tolerance: 0.15}
  inspector: {trust: 2.0}
  sure_likeness: 0.04
  judge: {freedom: 0}
modeller:
  expressions: [open_mouth, smile]
