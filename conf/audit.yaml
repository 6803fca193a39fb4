defaults:
  - pipeline
  - command
  - _self_
  - data: manifest

manifest: null # a CSV of labelled images; or choose data=imm|muct with data.root=DIR
output: null # gets audit.csv and audit.html
markup: null # a known name or a YAML file; without it, parts are named by where they lie on the face
prior: null # what `facegp train` wrote; by default the bundled one
frame: null # procrustes or paper: what the regressors see
