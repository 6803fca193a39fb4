"""From chips and shapes to the vectors that the appearance model describes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn.functional import grid_sample

from facegp.geometry.similarity import Similarity
from facegp.models import chip
from facegp.models.features import halved, halving_kernel
from facegp.models.samplers import Sampler
from facegp.tensors import Batch, joined

CPU_GROUP = 16  # chips at a time, so that their full-size features stay in the cache


@dataclass(frozen=True)
class Described(Batch):
    """All that a fit needs of each face's image."""

    maps: list[Tensor]  # for each level, its chip's features [F, C, s, s]
    to_image: Similarity  # [F], from the chip's grid
    sizes: Tensor  # [F, 2], the image's width and height


class Descriptor(nn.Module):
    """Features at several levels, coarsest first, each with its sampler.

    `features` is any module from chips [B, 1, S, S] to [B, C, s, s], where s is S or a halving of it.
    `normaliser` acts on each level.
    """

    smoothing: Tensor
    stencil: Tensor

    def __init__(self, features: nn.Module, normaliser: nn.Module, samplers: Sequence[Sampler]) -> None:
        super().__init__()
        self.features, self.normaliser, self.samplers = features, normaliser, list(samplers)
        self.levels = nn.ModuleList(samplers)
        stencil = torch.tensor([[0, 0], [0.5, 0], [0, 0.5], [-0.5, 0], [0, -0.5]])
        self.register_buffer("smoothing", halving_kernel(), persistent=False)
        self.register_buffer("stencil", stencil, persistent=False)

    def over(self, shape: Tensor) -> Self:
        """This descriptor, with its samplers laid out over a mean shape [N, 2]. The features are shared."""
        samplers = [sampler.over(shape) for sampler in self.samplers]
        laid = type(self)(self.features, self.normaliser, samplers)
        laid.register_buffer("layout", shape.detach().clone())
        return laid.to(shape.device, shape.dtype)

    def forward(self, chips: Tensor) -> list[Tensor]:
        """Chips [B, 1, S, S] to each level's feature maps [B, C, s, s]."""
        groups = chips.tensor_split(max(1, round(len(chips) / CPU_GROUP)) if chips.is_cpu else 1)
        return [joined(level) for level in zip(*map(self._levels, groups), strict=True)]

    def _levels(self, chips: Tensor) -> list[Tensor]:
        features, maps = self.features(chips), []
        for sampler in reversed(self.samplers):
            features = self._halved(features, sampler)
            maps.append(self.normaliser(features.contiguous()))
        return maps[::-1]

    def _halved(self, features: Tensor, sampler: Sampler) -> Tensor:
        while features.shape[-1] > chip.SIDE >> sampler.octave:
            features = halved(features, self.smoothing)
        return features

    def jets(self, level: int, maps: Tensor, shapes: Tensor, frame: Similarity) -> Tensor:
        """Features under shapes [B, N, 2] with their derivatives along x and y: [B, K, 3, D]."""
        sampler = self.samplers[level]
        nudges = (self.stencil * sampler.pixel).expand(len(shapes), -1, -1)
        places = sampler.places(shapes[:, None].expand(-1, 5, -1, -1), frame[..., None, :], nudges)
        values = read(maps, places).flatten(-2).transpose(0, 1)
        return torch.cat([values[:, :, :1], (values[:, :, 1:3] - values[:, :, 3:]) / sampler.pixel], 2)


def read(maps: Tensor, places: Tensor) -> Tensor:
    """Maps [B, C, s, s] at places [B, S, K, G, 2] in grid coordinates: [K, B, S, C, G], not contiguous.

    The starts S lie along the grid's height, so no map is copied.
    """
    values = grid_sample(maps, places.flatten(1, 2), padding_mode="border", align_corners=False)
    return values.unflatten(2, places.shape[1:3]).permute(3, 0, 2, 1, 4)
