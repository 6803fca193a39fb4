"""A frontal shape at other poses, by regression (Asthana et al. 2011, section 4)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from facegp.errors import InputError
from facegp.geometry.frame import denormalise, normalise
from facegp.geometry.landmarks import Landmarks
from facegp.geometry.markup import Markup
from facegp.geometry.similarity import Similarity
from facegp.regression.base import Regressor
from facegp.tensors import Batch

OUTLINE_WEIGHT = 0.2  # in alignment: the outline slides as the head turns
FRAMES = ("procrustes", "paper")


@dataclass(frozen=True)
class ShapePairs(Batch):
    """Shapes in the face frame, each beside the same person's frontal one. Hidden points are estimated."""

    frontal: Tensor  # [M, N, 2]
    posed: Landmarks  # [M, N], aligned to `frontal`
    view: Tensor  # [M]
    person: Tensor  # [M]


def alignment(source: Landmarks, target: Tensor, markup: Markup) -> Similarity:
    """The similarity [...] that best lays shapes [..., N] over `target` [..., N, 2]."""
    weights = source.visible.to(target.dtype)
    weights[..., markup.outline] *= OUTLINE_WEIGHT
    return Similarity.between(source.points, target, weights)


def aligned(points: Tensor, target: Tensor, markup: Markup) -> Tensor:
    """Points [..., N, 2] laid over `target`."""
    return alignment(Landmarks.from_points(points), target, markup)(points)


@dataclass(frozen=True)
class PoseRegression:
    """For each view, the regressors from a frontal shape. A view without any keeps the shape as it is.

    In the `procrustes` frame one regressor maps the aligned points. In the `paper` frame one maps the
    point vector and another the normalisation vector (Algorithm 1).
    """

    regressors: list[list[Regressor]]
    frame: str

    @classmethod
    def learn(
        cls, pairs: ShapePairs, views: int, markup: Markup, regressor: Callable[[], Regressor], frame: str
    ) -> Self:
        if frame not in FRAMES:
            raise InputError(f"frame={frame} is unknown; choose {' or '.join(FRAMES)}")

        def learn_view(rows: ShapePairs) -> list[Regressor]:
            if not len(rows.view):
                return []
            inputs, targets = (_vectors(p, markup, frame) for p in (rows.frontal, rows.posed.points))
            observed = [rows.posed.visible.repeat_interleave(2, 1), torch.ones_like(targets[-1]).bool()]
            examples = zip(inputs, targets, observed, strict=False)
            return [regressor().fit(*example, rows.person) for example in examples]

        return cls([learn_view(pairs[pairs.view == view]) for view in range(views)], frame)

    def __call__(self, frontal: Tensor, markup: Markup) -> tuple[Tensor, Tensor]:
        """Frontal shapes [B, N, 2] to the mean and variance [B, V, N, 2] at each view (Algorithm 2)."""
        means, variances = zip(*(self.at(view, frontal, markup) for view in range(len(self))), strict=True)
        return torch.stack(means, 1), torch.stack(variances, 1)

    def at(self, view: int, frontal: Tensor, markup: Markup) -> tuple[Tensor, Tensor]:
        """The mean and variance [B, N, 2] at one view."""
        if not self.regressors[view]:
            return frontal, torch.zeros_like(frontal)
        vectors = _vectors(frontal, markup, self.frame)
        points, *rest = (r(vector) for r, vector in zip(self.regressors[view], vectors, strict=True))
        mean, variance = points.mean.view_as(frontal), points.variance.view_as(frontal)
        if not rest:
            return mean, variance
        units = rest[0].mean
        return aligned(denormalise(units, mean), frontal, markup), denormalise(units.square(), variance)

    def __len__(self) -> int:
        return len(self.regressors)


def _vectors(points: Tensor, markup: Markup, frame: str) -> list[Tensor]:
    if frame == "procrustes":
        return [points.flatten(1)]
    units, normalised = normalise(points, markup)
    return [normalised.flatten(1), units]
