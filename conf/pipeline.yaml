# What the commands that fit have in common.
defaults:
  - _self_
  - locator: pyramid
  - fitter@labeller: sic
  - fitter: sic

device: auto # cpu, cuda or mps

modeller:
  # Names, YAML files, or mappings of FAP values.
  expressions: [open_mouth, smile, closed_eyes, raised_brows, viseme_pbm, viseme_i]
  expressiveness: 0.5 # the deviation of each, as a share of its FAP values
  pooled: null # 0.99 makes one PCA model of all views, which keeps that share of the variance
  own_3d: false
