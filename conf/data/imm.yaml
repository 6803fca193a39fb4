# @package _global_
data:
  _target_: facegp.io.datasets.imm
  root: ???
markup: imm58
