"""The default regressor."""

import torch
from gpytorch.kernels import RBFKernel
from torch import Tensor, nn

from facegp.regression.base import Prediction
from facegp.regression.gp import GPRegressor, KernelFactory, with_lengthscales
from facegp.regression.label_noise import LabelNoiseMean
from facegp.regression.solvers import SharedSolver, Solver

LENGTHSCALE_SPREAD = 0.15  # the prior's standard deviation of a log lengthscale about the others


class DisplacementGP(GPRegressor):
    """An ARD GP (equation A.5) on the displacement, whose hyperparameters all coordinates share.

    Its mean undoes the input's label noise. Besides the kernel and the noise, the rows of one person
    share an offset of their own, so that the kernel need not learn to recognise people.
    """

    def __init__(self, kernel: KernelFactory = RBFKernel, steps: int = 20, tuning_rows: int = 300) -> None:
        super().__init__(kernel, steps, tuning_rows)
        self.mean = LabelNoiseMean()

    def layout(self, size: int) -> tuple[torch.Size, int]:
        return torch.Size(), size

    def set_examples(self, inputs: Tensor, targets: Tensor, observed: Tensor, people: Tensor) -> None:
        super().set_examples(inputs, targets, observed, people)
        ratio = self.scaling.spread / self.scaling.unit
        mean = self.mean.fit(self.inputs, self.targets, observed, people, ratio)
        self.stored_targets = ((self.targets - mean) * observed).half()

    def refresh(self) -> None:
        super().refresh()
        self.mean.set_inputs(self.inputs)

    def build(self, size: int, device: torch.device) -> None:
        super().build(size, device)
        self.log_person_variance = nn.Parameter(torch.tensor(-2.0, dtype=torch.float64, device=device))

    def solve(self, rows: Tensor | slice = slice(None)) -> Solver:
        people = self.people[rows]
        covariance = (
            self.kernel(self.inputs[rows]).to_dense()
            + self.log_person_variance.exp() * (people[:, None] == people)
            + self.likelihood.noise.expand(len(people)).diag()
        )
        return SharedSolver(covariance, self.targets[rows].T, self.observed[rows].T)

    def log_prior(self) -> Tensor | float:
        total = super().log_prior()
        for part in with_lengthscales(self.kernel):
            logs = part.lengthscale.log()
            total = total - ((logs - logs.mean()) / LENGTHSCALE_SPREAD).square().sum() / 2
        return total

    def forward(self, inputs: Tensor) -> Prediction:
        standard = self.scaling(inputs)
        mean, variance = self.posterior(standard)
        correction, missed = self.mean(standard)
        variance = variance + self.log_person_variance.exp() + missed
        return self.scaling.prediction(inputs, mean + correction, variance)
