defaults:
  - command
  - _self_
  - data: manifest
  - experiment: null

manifest: null # a CSV of labelled images; or choose data=imm|muct with data.root=DIR
markup: null # a known name or a YAML file; by default the data set's
output: null
device: auto # cpu, cuda or mps

folds: 4 # each is held out in turn, and the other people train its prior
people: null # a number uses only the first so many
only: [] # names of the experiment's methods; by default all run
priors: null # where priors and checkpoints are kept and found again; by default priors/ in the output

other: # a second database, for the methods that train on one; without it they are left out
  data: null # imm, muct or manifest
  path: null # its folder, or the manifest
  markup: null # a manifest's
  train: [] # keys of `facegp train` for it, such as ['clusters=12']
