"""Similarity transforms and Procrustes alignment."""

from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import Tensor


@dataclass(frozen=True)
class Similarity:
    """The map z ↦ gain·z + shift on points z = x + iy. Each complex number is stored as (real, imaginary)."""

    gain: Tensor  # [..., 2]
    shift: Tensor  # [..., 2]

    @classmethod
    def between(cls, source: Tensor, target: Tensor, weights: Tensor | None = None) -> Self:
        """The least-squares map of `source` [..., N, 2] onto `target`, with `weights` or a mask [..., N]."""
        share = torch.ones_like(source[..., :1]) if weights is None else weights[..., None].to(source.dtype)
        share = share / share.sum(-2, keepdim=True).clamp_min(1e-12)
        source_centre, target_centre = (share * source).sum(-2), (share * target).sum(-2)
        source, target = source - source_centre[..., None, :], target - target_centre[..., None, :]
        spread = (share * source.square()).sum((-1, -2)).clamp_min(1e-12)
        gain = (share * _times(_conjugate(source), target)).sum(-2) / spread[..., None]
        return cls(gain, target_centre - _times(gain, source_centre))

    @property
    def scale(self) -> Tensor:
        """[...]"""
        return self.gain.norm(dim=-1)

    @property
    def angle(self) -> Tensor:
        """[...] radians, clockwise on the screen."""
        return torch.atan2(self.gain[..., 1], self.gain[..., 0])

    def __call__(self, points: Tensor) -> Tensor:
        """Move points [..., N, 2]."""
        return self.turn(points) + self.shift[..., None, :]

    def turn(self, vectors: Tensor) -> Tensor:
        """Rotate and scale displacements [..., N, 2]."""
        real, imaginary = self.gain.unbind(-1)
        return vectors @ torch.stack([real, imaginary, -imaginary, real], -1).unflatten(-1, (2, 2))

    def inverse(self) -> Self:
        gain = _conjugate(self.gain) / self.gain.square().sum(-1, keepdim=True).clamp_min(1e-24)
        return type(self)(gain, -_times(gain, self.shift))

    def then(self, other: "Similarity") -> Self:
        """This map followed by `other`."""
        return type(self)(_times(other.gain, self.gain), _times(other.gain, self.shift) + other.shift)

    def __getitem__(self, index: Any) -> Self:
        return type(self)(self.gain[index], self.shift[index])


def align(source: Tensor, target: Tensor, weights: Tensor | None = None) -> Tensor:
    """`source` [..., N, 2] moved onto `target` by the best similarity."""
    return Similarity.between(source, target, weights)(source)


def _times(a: Tensor, b: Tensor) -> Tensor:
    (ax, ay), (bx, by) = a.unbind(-1), b.unbind(-1)
    return torch.stack([ax * bx - ay * by, ax * by + ay * bx], -1)


def _conjugate(a: Tensor) -> Tensor:
    return torch.stack([a[..., 0], -a[..., 1]], -1)
