# @package _global_
data:
  _target_: facegp.io.ict.ict
  root: ???
markup: ibug68
