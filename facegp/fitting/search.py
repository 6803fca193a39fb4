"""Many starts for each face, pruned from coarse to fine (Algorithm 3, extended to view, scale and roll)."""

import cmath
import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import torch
from torch import Tensor

from facegp.fitting.solver import Fits, Term, descend
from facegp.geometry.similarity import Similarity
from facegp.models.person import PersonModel
from facegp.tensors import map_tensors


@dataclass(frozen=True)
class Search:
    """`steps` and `keep` have an entry for each level, coarsest first. A level with no steps is skipped."""

    views: int  # how many of the likeliest views start
    steps: Sequence[int]
    keep: Sequence[int]
    shifts: Sequence[float] = (0.0,)  # along both axes, in face-frame units
    scales: Sequence[float] = (1.0,)
    rolls: Sequence[float] = (0.0,)  # degrees

    @property
    def starts(self) -> int:
        """For each face, at most."""
        return self.views * len(self.shifts) ** 2 * len(self.scales) * len(self.rolls)

    def from_anchors(self, model: PersonModel, anchors: Tensor) -> Fits:
        """Starts at the mean shapes whose anchors are most like those found [F, 5, 2], on the grid."""
        frames = Similarity.between(model.anchors, anchors[:, None])
        costs = (frames(model.anchors) - anchors[:, None]).square().sum((2, 3))
        return self._starts(frames, costs.new_zeros(*costs.shape, model.shape.modes.shape[-1]), costs)

    def from_shapes(self, model: PersonModel, shapes: Tensor) -> Fits:
        """Starts at shapes [F, N, 2] on the grid, in the views that explain them best."""
        return self._starts(*model.shape.project(shapes))

    def __call__(
        self,
        model: PersonModel,
        maps: list[Tensor],
        fits: Fits,
        terms: Sequence[Term],
        in_view: Tensor | None = None,
    ) -> Fits:
        """The members that are left after the finest level, cheapest first."""
        for level, (features, steps, keep) in enumerate(zip(maps, self.steps, self.keep, strict=True)):
            if steps:
                fits = descend(model, level, features, fits, terms, steps, in_view).best(keep)
        return fits

    def _starts(self, frames: Similarity, weights: Tensor, costs: Tensor) -> Fits:
        view = torch.arange(costs.shape[1], device=costs.device).expand_as(costs)
        fits = Fits(view, weights, frames, costs).best(self.views)
        grid = product(self.scales, self.rolls, self.shifts, self.shifts)
        moves = [(cmath.rect(scale, math.radians(roll)), x, y) for scale, roll, x, y in grid]
        gains, shifts = costs.new_tensor([[(g.real, g.imag), (x, y)] for g, x, y in moves]).unbind(1)
        spread = map_tensors(lambda tensor: tensor.repeat_interleave(len(moves), 1), fits)
        repeats = (fits.view.shape[1], 1)
        frames = Similarity(gains.repeat(repeats), shifts.repeat(repeats)).then(spread.frame)
        return Fits(spread.view, spread.weights, frames, spread.cost)
