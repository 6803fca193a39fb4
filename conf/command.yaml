# Hydra writes nothing and stays where it is: each command keeps its own record beside its output.
hydra:
  output_subdir: null
  run: {dir: .}
  sweep: {dir: "${output}", subdir: .}
  job: {chdir: false}
defaults:
  - _self_
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none
