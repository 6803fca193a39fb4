"""The paper's two non-linear regressors (Asthana et al. 2011, sections 3.4 and 3.5)."""

import torch
from gpytorch.constraints import GreaterThan, Positive
from gpytorch.kernels import Kernel, RBFKernel
from torch import Tensor

from facegp.regression.gp import GPRegressor, KernelFactory, with_lengthscales
from facegp.regression.solvers import LowRankSolver, Solver, low_rank_features

# In standard deviations of the input. Given several photos of each person, the marginal likelihood
# prefers scales short enough to recognise people, which predict strangers worse and have full rank.
SHORTEST_LENGTHSCALE = 1.0


class DenseGP(GPRegressor):
    """DNLR (equations 12 and A.5): each coordinate has its own ARD kernel on all the inputs."""

    def __init__(self, kernel: KernelFactory = RBFKernel, steps: int = 20, tuning_rows: int = 150) -> None:
        super().__init__(kernel, steps, tuning_rows)  # few rows, because a step costs D·rows³

    def layout(self, size: int) -> tuple[torch.Size, int]:
        return torch.Size([size]), size

    def arrange(self, inputs: Tensor) -> Tensor:
        return inputs.expand(inputs.shape[1], -1, -1)


class FullySparseGP(GPRegressor):
    """FSNLR (equations 13, 14 and A.4): each coordinate has its own kernel on its own input alone.

    On one dimension a smooth kernel has a small numerical rank, so the cost is linear in the rows.
    """

    def __init__(self, kernel: KernelFactory = RBFKernel, steps: int = 10, tuning_rows: int = 1000) -> None:
        super().__init__(kernel, steps, tuning_rows)

    def layout(self, size: int) -> tuple[torch.Size, int]:
        return torch.Size([size]), 1

    def arrange(self, inputs: Tensor) -> Tensor:
        return inputs.T.contiguous()[..., None]

    def new_kernel(self, batch_shape: torch.Size, dimensions: int) -> Kernel:
        kernel = super().new_kernel(batch_shape, dimensions)
        for part in with_lengthscales(kernel):
            if isinstance(part.raw_lengthscale_constraint, Positive):  # not one that the user chose
                part.register_constraint("raw_lengthscale", GreaterThan(SHORTEST_LENGTHSCALE))
        return kernel

    def solve(self, rows: Tensor | slice = slice(None)) -> Solver:
        noise = self.likelihood.noise[:, 0]
        features = low_rank_features(self.kernel, self.arrange(self.inputs[rows]), noise)
        if features is None:
            return super().solve(rows)
        return LowRankSolver(features, noise, self.targets[rows].T, self.observed[rows].T)
