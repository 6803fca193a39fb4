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

LANES = 16  # a product is a quarter faster if its outputs are a multiple of this


@dataclass(frozen=True)
class Descent:
    negated: Tensor  # [K, V, D], minus the templates
    projector: Tensor  # [K, M + V·L + L·M, D]: Q, T′W and Q′W; then zeros
    constant: Tensor  # [K, V, L·L]: T′WT′ᵀ
    linear: Tensor  # [K, V, L·L·M]: T′WQ′ᵀ and its transpose
    quadratic: Tensor  # [K, M, L·L·M]: Q′WQ′ᵀ
    noise: Tensor  # [K, 1]
    trust: Tensor  # [K, V]

    @classmethod
    def of(cls, appearance: Appearance, sampler: Sampler, basis: Tensor) -> Self:
        """`basis` [N, 2, P] is how the parameters move the mean shape."""
        templates, whitened = appearance.templates.transpose(0, 1), appearance.variation.whitened()
        values, (regions, views), modes = whitened[:, :, 0], templates.shape[:2], whitened.shape[1]
        own, modal = (sampler.steepest_descent(jets[:, :, 1:], basis) for jets in (templates, whitened))
        motions, size = own.shape[2:]
        slopes = torch.cat([*own.unbind(1), *modal.unbind(2)], 1)  # [K, V·L + L·M, D]
        projected = slopes.baddbmm(slopes @ values.mT, values, alpha=-1)
        cut, spare = views * motions, values.new_zeros(regions, -(modes + slopes.shape[1]) % LANES, size)
        with_views, with_modes = (projected @ slopes[:, cut:].mT).tensor_split([cut], 1)
        with_views = with_views.view(regions, views, motions, motions, modes)
        return cls(
            negated=templates[:, :, 0].neg().contiguous(),
            projector=torch.cat([values, projected, spare], 1),
            constant=(projected[:, :cut].unflatten(1, (views, motions)) @ own.mT).flatten(2),
            linear=(with_views + with_views.transpose(2, 3)).flatten(2),
            quadratic=with_modes.unflatten(1, (motions, modes)).transpose(1, 2).flatten(2),
            noise=appearance.variation.noise[:, None],
            trust=appearance.trust.T,
        )

    def residuals(self, features: Tensor, view: Tensor) -> Tensor:
        """Features [K, B, S, C, G] less the templates of the views [m], m = B·S: [K, m, D]."""
        return self.negated.index_select(1, view).view(features.shape).add_(features).flatten(3).flatten(1, 2)

    def misfit(self, residuals: Tensor, weights: Tensor | None = None) -> Tensor:
        """rᵀWr for each feature, in noise variances: [K, m]. It is near 1 where the model is right."""
        if weights is None:
            weights = residuals @ self.projector[:, : self.quadratic.shape[1]].mT
        unexplained = vector_norm(residuals, dim=-1).square() - vector_norm(weights, dim=-1).square()
        return unexplained.clamp_min(0) / (self.noise * residuals.shape[-1])

    def linearise(self, residuals: Tensor, view: Tensor, simultaneous: bool) -> tuple[Tensor, Tensor, Tensor]:
        """The `misfit`, JWr [K, m, L] and JWJᵀ [K, m, L, L]. The project-out variant takes J = T′."""
        (regions, count, _), modes, views = residuals.shape, self.quadratic.shape[1], self.negated.shape[1]
        motions = round(self.constant.shape[-1] ** 0.5)
        cuts = [modes, modes + views * motions, modes + (views + modes) * motions]
        projector = self.projector if simultaneous else self.projector[:, : cuts[1]]
        weights, by_view, by_mode, _ = (residuals @ projector.mT).tensor_split(cuts, -1)
        columns = view[:, None] * motions + torch.arange(motions, device=view.device)
        gradient = by_view.gather(2, columns.expand(regions, -1, -1))
        hessian = self.constant.index_select(1, view)
        if simultaneous and modes:
            blocks = self.linear.index_select(1, view).baddbmm(weights, self.quadratic)
            rows = torch.cat([by_mode, blocks], -1).unflatten(-1, (-1, modes))
            extra = (rows * weights[:, :, None]).sum(-1)
            gradient, hessian = gradient + extra[..., :motions], hessian + extra[..., motions:]
        return self.misfit(residuals, weights), gradient, hessian.view(regions, count, motions, motions)
