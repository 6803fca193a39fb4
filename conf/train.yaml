defaults:
  - pipeline
  - command
  - regressor: displacement
  - features: orientations
  - normaliser: local
  - samplers: parts
  - _self_
  - data: manifest
  - preset: default

manifest: null # a CSV of labelled images; or choose data=imm|muct|ict with data.root=DIR
markup: null # a known name or a YAML file; by default the data set's
output: prior.safetensors
seed: 0

frame: procrustes # or paper: what the regressors see
clusters: null # a number sets the views' names aside, and finds that many by k-means
shape_modes: 20
appearance_modes: 12
relit: 0.0 # the share of photos that get made-up light
held_out: 0.25 # the share of people who calibrate the confidence
most_photos: 2000 # that appearance is learnt from
relabel: false # true if the users of this prior will label by other habits than its data
