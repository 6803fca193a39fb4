"""The paper's two non-linear regressors (Asthana et al. 2011, sections 3.4 and 3.5)."""

import torch
from gpytorch.kernels import RBFKernel
from torch import Tensor

from facegp.regression.gp import GPRegressor, KernelFactory
from facegp.regression.solvers import LowRankSolver, Solver, low_rank_features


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

    def layout(self, size: int) -> tuple[torch.Size, int]:
        return torch.Size([size]), 1

    def arrange(self, inputs: Tensor) -> Tensor:
        return inputs.T.contiguous()[..., None]

    def solve(self, rows: Tensor | slice = slice(None)) -> Solver:
        noise = self.likelihood.noise[:, 0]
        features = low_rank_features(self.kernel, self.arrange(self.inputs[rows]), noise)
        if features is None:
            return super().solve(rows)
        return LowRankSolver(features, noise, self.targets[rows].T, self.observed[rows].T)
