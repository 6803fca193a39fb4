_target_: facegp.regression.displacement.DisplacementGP
kernel: {_target_: gpytorch.kernels.MaternKernel, _partial_: true, nu: 1.5}
