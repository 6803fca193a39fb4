# Fully sparse non-linear regression: for each coordinate, a GP on its own input (equations 13 and A.4).
_target_: facegp.regression.nonlinear.FullySparseGP
kernel:
  _target_: gpytorch.kernels.RBFKernel
  _partial_: true
steps: 10
tuning_rows: 1000
