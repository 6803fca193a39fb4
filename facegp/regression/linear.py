"""The paper's three linear regressors (Asthana et al. 2011, sections 3.1 to 3.3)."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Self

import torch
from torch import Tensor

from facegp.errors import InputError
from facegp.regression.base import Prediction, Regressor, check_query
from facegp.regression.folds import held_out_folds
from facegp.regression.lasso import lasso_path
from facegp.regression.scaling import PRIOR_PEOPLE, Scaling, masked_mean

# The candidates for λ, strongest first, in units of a typical input coordinate's sum of squared deviations.
PENALTIES = tuple(10 ** (exponent / 2) for exponent in range(6, -9, -1))
GIVE_UP = 1.05  # weaker penalties are not tried once the held-out error is this many times the best


class LinearRegressor(Regressor):
    """Targets = inputs @ weights + bias (equation 3), with λ chosen by cross-validation over people.

    The paper's equations have no bias, so a coordinate near zero in every input is hard to move.
    `intercept=False` follows them to the letter. The variance is that of the held-out residuals.
    """

    weights: Tensor  # [D, D], from input to target coordinates
    bias: Tensor  # [D]
    variance: Tensor  # [D]
    penalty: Tensor  # [], the chosen λ

    def __init__(self, folds: int = 5, intercept: bool = True) -> None:
        super().__init__()
        if folds < 2:
            raise InputError(f"cross-validation needs 2 or more folds, not {folds}")
        self.folds, self.intercept = folds, intercept
        for name in ("weights", "bias", "variance", "penalty"):
            self.register_buffer(name, torch.empty(0))

    @abstractmethod
    def path(
        self, inputs: Tensor, targets: Tensor, observed: Tensor, penalties: Sequence[float]
    ) -> Iterator[Tensor]:
        """The weights [D, D] at each λ in turn, for inputs, targets (zero where hidden) and mask [M, D]."""

    def fit(self, inputs: Tensor, targets: Tensor, observed: Tensor, people: Tensor) -> Self:
        with torch.inference_mode(False), torch.no_grad():
            scaling = Scaling()
            scaling.fit(inputs, targets, observed, people)
            inputs, targets = inputs.double(), torch.where(observed, targets.double(), 0)
            scatter = len(inputs) * float(scaling.spread.square().mean())
            penalties = [scatter * penalty for penalty in PENALTIES]

            if folds := held_out_folds(people, self.folds):
                penalty, residuals = self._cross_validate(inputs, targets, observed, folds, penalties)
                squares = residuals.square().sum(0) + PRIOR_PEOPLE * scaling.unit.square()
                variance = squares / (observed.sum(0) + PRIOR_PEOPLE)
            else:
                penalty, variance = scatter, scaling.unit.square()
            weights, bias = next(self._maps(inputs, targets, observed, [penalty]))
            self.weights, self.bias, self.variance = weights.float(), bias.float(), variance.float()
            self.penalty = inputs.new_tensor(penalty)
        return self

    def forward(self, inputs: Tensor) -> Prediction:
        check_query(inputs, len(self.bias))
        mean = inputs @ self.weights.to(inputs.dtype) + self.bias.to(inputs.dtype)
        return Prediction(mean, self.variance.to(inputs.dtype).expand_as(mean))

    def centre(self, values: Tensor, observed: Tensor) -> Tensor:
        """The part [D] of values [M, D] that the bias accounts for."""
        return masked_mean(values, observed) * self.intercept

    def _maps(
        self, inputs: Tensor, targets: Tensor, observed: Tensor, penalties: Sequence[float]
    ) -> Iterator[tuple[Tensor, Tensor]]:
        """The weights [D, D] and bias [D] at each λ in turn."""
        identity = torch.eye(inputs.shape[1], dtype=inputs.dtype, device=inputs.device)
        for weights in self.path(inputs, targets, observed, penalties):
            weights = torch.where(observed.any(0), weights, identity).contiguous()
            yield weights, self.centre(targets - inputs @ weights, observed)

    def _cross_validate(
        self, inputs: Tensor, targets: Tensor, observed: Tensor, folds: list[Tensor], penalties: list[float]
    ) -> tuple[float, Tensor]:
        """The λ with the least held-out squared error, and its residuals [M, D]."""
        paths = [self._maps(inputs[~held], targets[~held], observed[~held], penalties) for held in folds]
        trials = []
        for penalty, *maps in zip(penalties, *paths, strict=True):
            residuals = torch.empty_like(targets)
            for held, (weights, bias) in zip(folds, maps, strict=True):
                residuals[held] = (targets[held] - inputs[held] @ weights - bias) * observed[held]
            error = float(residuals.square().sum())
            trials.append((error, penalty, residuals))
            best = min(trials, key=lambda trial: trial[0])
            if error > GIVE_UP * best[0]:
                break
        return best[1:]


class DenseLinear(LinearRegressor):
    """DLR (equations 4 and 5): ridge regression of each coordinate on all the inputs."""

    def path(
        self, inputs: Tensor, targets: Tensor, observed: Tensor, penalties: Sequence[float]
    ) -> Iterator[Tensor]:
        # Coordinates that are observed in the same rows share one decomposition, which serves every λ.
        patterns, pattern = observed.byte().unique(dim=1, return_inverse=True)
        groups = []
        for number, rows in enumerate(patterns.T.bool()):
            outputs = pattern == number
            centred = (inputs - self.centre(inputs, rows[:, None]))[rows]
            left, singular, right = torch.linalg.svd(centred, full_matrices=False)
            groups.append((outputs, right.T, singular, left.T @ targets[rows][:, outputs]))
        for penalty in penalties:
            weights = inputs.new_zeros(inputs.shape[1], inputs.shape[1])
            for outputs, axes, singular, projected in groups:
                weights[:, outputs] = axes @ (projected * (singular / (singular.square() + penalty))[:, None])
            yield weights


class SparseLinear(LinearRegressor):
    """SLR (equation 7): the lasso, which regresses each coordinate on a few of the inputs."""

    def path(
        self, inputs: Tensor, targets: Tensor, observed: Tensor, penalties: Sequence[float]
    ) -> Iterator[Tensor]:
        return lasso_path(inputs, targets, observed, penalties, self.intercept)


class FullySparseLinear(LinearRegressor):
    """FSLR (equations 9 to 11): ridge regression of each coordinate on its own input alone."""

    def path(
        self, inputs: Tensor, targets: Tensor, observed: Tensor, penalties: Sequence[float]
    ) -> Iterator[Tensor]:
        centred = (inputs - self.centre(inputs, observed)) * observed
        for penalty in penalties:
            yield ((centred * targets).sum(0) / (centred.square().sum(0) + penalty)).diag()
