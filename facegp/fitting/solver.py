"""The one Gauss-Newton loop, over F faces × S starts. Shapes are static, and nothing waits for the host."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, Self

import torch
from torch import Tensor

from facegp.geometry.similarity import Similarity
from facegp.models.person import PersonModel
from facegp.tensors import Batch

DAMPING = 1e-5  # of the Hessian's diagonal, so that a blank image gives no step instead of a failure


@dataclass(frozen=True)
class Fits(Batch):
    view: Tensor  # [F, S]
    weights: Tensor  # [F, S, P], of the view's shape modes
    frame: Similarity  # [F, S], from the face frame to the chip's grid
    cost: Tensor  # [F, S]; infinite for a member whose system could not be solved

    def best(self, count: int) -> Self:
        """Each face's `count` cheapest members, cheapest first."""
        order = self.cost.argsort(dim=1, stable=True)[:, :count]
        return self[torch.arange(len(order), device=order.device)[:, None], order]


@dataclass(frozen=True)
class Iterate:
    """Where the loop stands. The parameters are a similarity's four, then the P weights."""

    model: PersonModel
    level: int
    maps: Tensor  # [F, C, s, s], this level's features
    fits: Fits
    shapes: Tensor  # [F, S, N, 2], in the face frame
    basis: Tensor  # [F, S, N, 2, 4 + P], their derivatives
    in_view: Tensor | None = None  # [F, N], false for landmarks beyond the edge of the image


@dataclass(frozen=True)
class Quadratic:
    """A term's cost after a step Δ: about cost + gradient·Δ + Δ·hessian·Δ / 2."""

    cost: Tensor  # [F, S]
    gradient: Tensor  # [F, S, 4 + P]
    hessian: Tensor  # [F, S, 4 + P, 4 + P], or what broadcasts to it

    def __add__(self, other: "Quadratic") -> "Quadratic":
        return Quadratic(self.cost + other.cost, self.gradient + other.gradient, self.hessian + other.hessian)


class Term(Protocol):
    """A part of the objective."""

    def __call__(self, iterate: Iterate) -> Quadratic: ...


def descend(
    model: PersonModel,
    level: int,
    maps: Tensor,
    fits: Fits,
    terms: Sequence[Term],
    steps: int,
    in_view: Tensor | None = None,
) -> Fits:
    """Minimise the sum of the terms on one level's feature maps [F, C, s, s]."""
    for _ in range(steps):
        iterate = Iterate(model, level, maps, fits, *model.shape(fits.view, fits.weights), in_view)
        first, *others = (term(iterate) for term in terms)
        fits = _step(fits, sum(others, first))
    return fits


def _step(fits: Fits, objective: Quadratic) -> Fits:
    diagonal = objective.hessian.diagonal(dim1=-2, dim2=-1)
    factor, fault = torch.linalg.cholesky_ex(objective.hessian + torch.diag_embed(DAMPING * diagonal + 1e-3))
    half = torch.linalg.solve_triangular(factor, objective.gradient[..., None], upper=False)
    step = -torch.linalg.solve_triangular(factor.mT, half, upper=True)[..., 0]
    # The quadratic's own minimum ranks the members, which saves reading the image once more.
    cost = objective.cost - half.square().sum((-1, -2)) / 2
    solved = (fault == 0) & cost.isfinite()
    step = torch.where(solved[..., None], step, 0)
    gain, shift = step[..., :2].clamp(-0.3, 0.3), step[..., 2:4].clamp(-0.5, 0.5)
    nudge = Similarity(torch.stack([1 + gain[..., 0], gain[..., 1]], -1), shift)
    return Fits(
        fits.view, fits.weights + step[..., 4:], nudge.then(fits.frame), cost.where(solved, torch.inf)
    )


def mixed(blocks: Tensor, motions: Tensor) -> Tensor:
    """blocks @ motions. A batched product is slow for thousands of 2×2 blocks."""
    if blocks.shape[-1] != 2:
        return blocks @ motions
    return (blocks[..., :1] * motions[..., :1, :]).addcmul(blocks[..., 1:], motions[..., 1:, :])


def damped_step(gradients: Tensor, hessians: Tensor) -> Tensor:
    """−(I + H)⁻¹g for gradients [..., 2] and symmetric Hessians [..., 2, 2], in closed form."""
    (x, y), (a, b, _, d) = gradients.unbind(-1), hessians.flatten(-2).unbind(-1)
    a, d = a + 1, d + 1
    return torch.stack([b * y - d * x, b * x - a * y], -1) / (a * d - b * b)[..., None]
