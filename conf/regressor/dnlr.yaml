# Dense non-linear regression: for each coordinate, an ARD GP on all the inputs (equations 12 and A.5).
_target_: facegp.regression.nonlinear.DenseGP
kernel:
  _target_: gpytorch.kernels.RBFKernel
  _partial_: true
steps: 20
tuning_rows: 150
