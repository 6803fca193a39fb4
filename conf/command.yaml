# Each command keeps its own record beside its output. Hydra keeps only a sweep's, under multirun/.
hydra:
  output_subdir: null
  run: {dir: .}
  sweep: {dir: "multirun/${now:%Y-%m-%d_%H-%M-%S}", subdir: .}
  job: {chdir: false}
imports: [] # modules to import first, such as one that defines a label format
defaults:
  - _self_
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none
