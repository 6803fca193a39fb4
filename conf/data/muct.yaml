# @package _global_
data:
  _target_: facegp.io.datasets.muct
  root: ???
markup: muct76
