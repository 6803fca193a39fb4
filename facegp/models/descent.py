"""The simultaneous inverse compositional step (Baker, Gross and Matthews 2003), with its blocks precomputed.

For a region with residual r, appearance modes Q and W = I − QᵀQ, the best appearance weights are a = Qr.
The steepest-descent images J = T′ + Σ aₘ·Q′ₘ are linear in them, so the Hessian JWJᵀ is a quadratic form
in a, and JWr needs one matrix product for the whole batch. Eliminating the appearance update this way
gives the same shape update as solving for both together.
"""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor
from torch.linalg import vector_norm

from facegp.models.appearance import Appearance
from facegp.models.samplers import Sampler

LANES = 16  # a product is a quarter faster if its columns are a multiple of this


@dataclass(frozen=True)
class Descent:
    negated: Tensor  # [K, V, D], minus the templates
    projector: Tensor  # [K, D, M + V·L + L·M]: Q, T′W and Q′W; then zeros
    constant: Tensor  # [K, V, L·L]: T′WT′ᵀ
    linear: Tensor  # [K, V, L·L·M]: T′WQ′ᵀ and its transpose
    quadratic: Tensor  # [K, M, L·L·M]: Q′WQ′ᵀ
    noise: Tensor  # [K, 1]
    trust: Tensor  # [K, V]

    @classmethod
    def of(cls, appearance: Appearance, sampler: Sampler, basis: Tensor) -> Self:
        """`basis` [N, 2, P] is how the parameters move the mean shape."""
        templates, whitened = appearance.templates.transpose(0, 1), appearance.variation.whitened()
        values, views = whitened[:, :, 0], templates.shape[1]
        slopes = sampler.steepest_descent(torch.cat([templates, whitened], 1)[:, :, 1:], basis)
        projected = (slopes.flatten(1, 2) - slopes.flatten(1, 2) @ values.mT @ values).view_as(slopes)
        own, modal = projected[:, :views], projected[:, views:]
        cross = torch.einsum("knid,kmjd->knijm", projected, slopes[:, views:])
        rows = [values, own.flatten(1, 2), modal.transpose(1, 2).flatten(1, 2)]
        spare = -sum(block.shape[1] for block in rows) % LANES
        return cls(
            negated=templates[:, :, 0].neg().contiguous(),
            projector=torch.cat([block.mT for block in rows] + [values.new_zeros(len(values), values.shape[2], spare)], 2),
            constant=(own @ slopes[:, :views].mT).flatten(2),
            linear=(cross[:, :views] + cross[:, :views].transpose(2, 3)).flatten(2),
            quadratic=cross[:, views:].flatten(2),
            noise=appearance.variation.noise[:, None],
            trust=appearance.trust.T,
        )

    def residuals(self, features: Tensor, view: Tensor) -> Tensor:
        """Features [K, B, S, C, G] less the templates of the views [m], m = B·S: [K, m, D]."""
        return self.negated.index_select(1, view).view(features.shape).add_(features).flatten(3).flatten(1, 2)

    def misfit(self, residuals: Tensor, weights: Tensor | None = None) -> Tensor:
        """rᵀWr for each feature, in noise variances: [K, m]. It is near 1 where the model is right."""
        if weights is None:
            weights = residuals @ self.projector[..., : self.quadratic.shape[1]]
        unexplained = vector_norm(residuals, dim=-1).square() - vector_norm(weights, dim=-1).square()
        return unexplained.clamp_min(0) / (self.noise * residuals.shape[-1])

    def linearise(self, residuals: Tensor, view: Tensor, simultaneous: bool) -> tuple[Tensor, Tensor, Tensor]:
        """The `misfit`, JWr [K, m, L] and JWJᵀ [K, m, L, L]. The project-out variant takes J = T′."""
        (regions, count, _), modes, views = residuals.shape, self.quadratic.shape[1], self.negated.shape[1]
        motions = round(self.constant.shape[-1] ** 0.5)
        cuts = [modes, modes + views * motions, modes + (views + modes) * motions]
        projector = self.projector if simultaneous else self.projector[..., : cuts[1]]
        weights, by_view, by_mode, _ = (residuals @ projector).tensor_split(cuts, -1)
        columns = view[:, None] * motions + torch.arange(motions, device=view.device)
        gradient = by_view.gather(2, columns.expand(regions, -1, -1))
        hessian = self.constant.index_select(1, view)
        if simultaneous and modes:
            blocks = self.linear.index_select(1, view).baddbmm(weights, self.quadratic)
            rows = torch.cat([by_mode, blocks], -1).unflatten(-1, (-1, modes))
            extra = (rows * weights[:, :, None]).sum(-1)
            gradient, hessian = gradient + extra[..., :motions], hessian + extra[..., motions:]
        return self.misfit(residuals, weights), gradient, hessian.view(regions, count, motions, motions)
