"""How well a finished fit explains its image."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from facegp.fitting.solver import Fits
from facegp.models.descriptor import read
from facegp.models.person import PersonModel
from facegp.tensors import Batch

LEVELS = 2  # the finest ones testify


@dataclass(frozen=True)
class Evidence(Batch):
    """A region's surprise is log(1 + its misfit): about log 2 where the model is right."""

    summary: Tensor  # [F, LEVELS + 1], the inner face's mean surprise at each level; then the shape's
    surprise: Tensor  # [F, N], at each landmark
    likeness: Tensor  # [F], how much more surprised a typical face's templates are

    @classmethod
    def of(cls, model: PersonModel, maps: list[Tensor], fits: Fits) -> Self:
        """For each face's first member."""
        fits = fits[:, :1]
        shapes, view = model.shape(fits.view, fits.weights)[0], fits.view[:, 0]
        own, others = [], []
        for level in range(len(maps))[-LEVELS:]:
            sampler, descent = model.descriptor.samplers[level], model.descents[level]
            residuals = descent.residuals(read(maps[level], sampler.places(shapes, fits.frame)), view)
            own.append(descent.misfit(residuals).log1p().T.expand(-1, model.markup.size))
            if model.typical:
                shifts = descent.negated + model.typical[level].transpose(0, 1)
                shifted = residuals - shifts.index_select(1, view)
                others.append(descent.misfit(shifted).log1p().T.expand_as(own[-1]))

        surprise, inner = torch.stack(own, 1), model.markup.inner
        by_level = surprise[..., inner].mean(-1)
        baseline = torch.stack(others, 1)[..., inner].mean((1, 2)) if others else 0
        summary = torch.cat([by_level, fits.weights.square().mean(-1).log1p()], 1)
        return cls(summary, surprise.mean(1), baseline - by_level.mean(1))
