# @package _global_
# The pose paper's own recipe: FSNLR, a grey holistic AAM at 99%, a grid of starts, and the least residual.
defaults:
  - override /regressor: fsnlr
  - override /features: grey
  - override /normaliser: standard
  - override /samplers: holistic
frame: paper
modeller: {expressions: [], pooled: 0.99}
fitter:
  terms:
    texture: {weight: 1.0, robust: false}
    shape_prior: {weight: 0.0}
  search: {views: 1, shifts: [-0.1, 0.0, 0.1], steps: [8, 5, 5], keep: [9, 9, 1]}
  retry: null
  follow: {steps: [4, 4, 4]}
  leap: null
  flow: null
  judge: {temperature: 0, freedom: 0}
