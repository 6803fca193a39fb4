defaults:
  - command
  - _self_
  - data: null

predicted: null # a run's folder or table, label files or a manifest; a sweep's folder; or several, with commas
truth: null # the same kinds; or choose data=imm|muct with data.root=DIR
references: null # further images to leave out, such as the manifest that was fitted; a run names its own
markup: null # a known name or a YAML file; by default a known one that the truth follows
output: null
