"""What a fit's residuals say about its error, learnt on people that the prior had not seen."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor
from torch.nn.functional import pad

FAILURE = 0.08  # a fit is right if its mean inner error is below this share of the eye distance
RIDGE = 0.02  # on standardised evidence; keeps the weights finite when the classes separate


@dataclass(frozen=True)
class Calibration:
    odds: Tensor  # [E + 1], from a fit's evidence to the log-odds that it is right
    errors: Tensor  # [N + 2], a log error for each point; then its slopes in own and mean surprise

    @classmethod
    def learn(cls, evidence: Tensor, right: Tensor, surprise: Tensor, errors: Tensor) -> Self:
        """From n fits: evidence [n, E], which are right [n], and each point's surprise and error [n, N].

        Errors are in face-frame units, and NaN where unknown.
        """
        return cls(_logistic_regression(evidence, right), _error_regression(surprise[right], errors[right]))

    def confidence(self, evidence: Tensor) -> Tensor:
        """Evidence [F, E] to the probability [F] that each fit is right."""
        return (evidence @ self.odds[:-1] + self.odds[-1]).sigmoid()

    def expected_error(self, surprise: Tensor) -> Tensor:
        """Each point's surprise [F, N] to its expected error [F, N], in face-frame units."""
        return (self.errors[:-2] + _predictors(surprise) @ self.errors[-2:]).exp()


def _logistic_regression(evidence: Tensor, right: Tensor) -> Tensor:
    deviation, mean = torch.std_mean(evidence, 0)
    inputs = pad((evidence - mean) / deviation.clamp_min(1e-6), (0, 1), value=1).double()
    weights, ridge = (
        inputs.new_zeros(inputs.shape[1]),
        RIDGE * torch.eye(inputs.shape[1], dtype=inputs.dtype, device=inputs.device),
    )
    for _ in range(25):  # Newton's method
        chance = (inputs @ weights).sigmoid()
        hessian = inputs.T * (chance * (1 - chance)) @ inputs + ridge
        weights = weights + torch.linalg.solve(
            hessian, inputs.T @ (right.double() - chance) - ridge @ weights
        )
    slopes = weights[:-1].to(evidence) / deviation.clamp_min(1e-6)
    return torch.cat([slopes, weights[-1:].to(evidence) - slopes @ mean])


def _error_regression(surprise: Tensor, errors: Tensor) -> Tensor:
    """Slopes by least squares on the logarithms; then each point's level so that its mean error is right."""
    predictors, logs = _predictors(surprise), (errors + 0.005).log()
    centred, targets = (predictors - predictors.mean(0)).flatten(0, 1), (logs - logs.nanmean(0)).flatten()
    gram = centred.T @ centred + torch.eye(2, dtype=centred.dtype, device=centred.device)
    slopes = torch.linalg.solve(gram, centred.T @ targets.nan_to_num())
    levels = (errors / (predictors @ slopes).exp()).nanmean(0).log()
    return torch.cat([torch.where(levels.isfinite(), levels, levels.nanmean()), slopes])


def _predictors(surprise: Tensor) -> Tensor:
    return torch.stack([surprise, surprise.mean(1, keepdim=True).expand_as(surprise)], -1)
