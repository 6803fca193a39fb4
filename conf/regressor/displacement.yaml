# The default: an ARD GP on the displacement, with hyperparameters that all coordinates share.
_target_: facegp.regression.displacement.DisplacementGP
kernel:
  _target_: gpytorch.kernels.RBFKernel
  _partial_: true
steps: 20
tuning_rows: 300
