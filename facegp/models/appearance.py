"""A person's appearance at one level: for each region, a template for each view and a Gaussian about it.

A jet is a feature vector with its derivatives along x and y, [3, D].
"""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from facegp.geometry.principal import principal_mixtures


@dataclass(frozen=True)
class Subspace:
    """Probabilistic PCA: the covariance modesᵀ·modes + noise·I."""

    modes: Tensor  # [K, M, 3, D], jets
    noise: Tensor  # [K], a variance

    @classmethod
    def of(cls, deviations: Tensor, keep: int | float) -> Self:
        """From centred jets [n, K, 3, D]. `keep` is M, or below 1 the share of the variance to keep."""
        jets = deviations.transpose(0, 1)
        if keep >= 1:
            keep = min(int(keep), len(deviations) // 2)  # the rest must show the noise
        mixtures, variances = principal_mixtures(jets[:, :, 0], keep)
        kept = mixtures.shape[1]
        noise = (variances[:, kept:].sum(1) / (jets.shape[-1] - kept)).clamp_min(1e-6)
        mixtures = mixtures * (1 - noise[:, None] / variances[:, :kept]).clamp_min(0).sqrt()[..., None]
        return cls((mixtures @ jets.flatten(2)).unflatten(2, (3, -1)), noise)

    def widened(self, deviations: Tensor) -> Self:
        """With further modes, jets [n, K, 3, D]."""
        return type(self)(torch.cat([self.modes, deviations.transpose(0, 1)], 1), self.noise)

    def whitened(self) -> Tensor:
        """Jets Q [K, M, 3, D] whose values make I − QᵀQ the precision, times the noise (Woodbury)."""
        values = self.modes[:, :, 0]
        values = values if values.is_mps else values.double()  # a pooled model's noise is tiny
        identity = torch.eye(values.shape[1], dtype=values.dtype, device=values.device)
        factor = torch.linalg.cholesky_ex(values @ values.mT + self.noise[:, None, None] * identity).L
        mixing = torch.linalg.solve_triangular(factor, identity, upper=False).to(self.modes)
        return (mixing @ self.modes.flatten(2)).view(self.modes.shape)


@dataclass(frozen=True)
class Appearance:
    templates: Tensor  # [V, K, 3, D], jets
    variation: Subspace
    trust: Tensor  # [V, K], from 0 for a region that the view hides, to 1
