"""The gaps between the lips and between the lids, and how they differ from a source shape's."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import torch
from torch import Tensor

from facegp.geometry.markup import Markup
from facegp.synthesis.curves import height_at, level_axes

# A change of pose alone alters a gap a little, and that must not read as an expression.
POSE_GAIN, POSE_SLACK = 1.25, 0.02  # of the source's gap; of the face's height
HALF_SHUT, SHUT = 0.6, 0.25  # shares of an eye's gap that remain when its lid starts and ends fading in


@dataclass(frozen=True)
class Opening:
    """Two rims that share their corners, in V shapes, seen along and below the line between the corners."""

    corner: Tensor  # [V, 2], the left one, in pixels
    axes: Tensor  # [V, 2, 2]
    width: Tensor  # [V]
    upper: Tensor  # [V, K, 2]
    lower: Tensor  # [V, L, 2]

    @classmethod
    def between(cls, upper: Tensor, lower: Tensor) -> Self:
        """From rims [V, K, 2] and [V, L, 2] in pixels."""
        corner = upper[:, 0]
        axes, width = level_axes(corner, upper[:, -1])
        return cls(corner, axes, width, (upper - corner[:, None]) @ axes, (lower - corner[:, None]) @ axes)

    def to_pixels(self, points: Tensor) -> Tensor:
        """Points [V, Q, 2] from the opening's frame to the image's."""
        return points @ self.axes.mT + self.corner[:, None]

    def rims_at(self, along: Tensor) -> tuple[Tensor, Tensor]:
        """The upper and lower rims' y [V, Q], at distances [V, Q] from the left corner."""
        return height_at(self.upper, along), height_at(self.lower, along)

    @cached_property
    def gap(self) -> Tensor:
        """[V]: the mean distance between the rims over the middle half, in pixels."""
        upper, lower = self.rims_at(self.width[:, None] * self.width.new_tensor([0.3, 0.4, 0.5, 0.6, 0.7]))
        return (lower - upper).mean(1).clamp_min(0)

    def __getitem__(self, index: Tensor | slice) -> Self:
        return type(self)(*(t[index] for t in (self.corner, self.axes, self.width, self.upper, self.lower)))


def face_height(shapes: Tensor, markup: Markup) -> Tensor:
    """[1 + V]: from the eyes to the mouth's corners, were shapes [1 + V, N, 2] posed like the first.

    Yaw shortens a face's width and pitch its height, so the less shortened one gives the scale.
    """
    left, right, _, *mouth = markup.anchor_points(shapes).unbind(1)
    spans = torch.stack([right - left, (mouth[0] + mouth[1] - left - right) / 2], 1)
    lengths = spans.square().sum(-1).add(1e-12).sqrt()
    return (lengths / lengths[0]).amax(1) * lengths[0, 1]


def parting(gaps: Tensor) -> Tensor:
    """How much [V] in 0..1 of a mouth's inside is new, from gaps [1 + V] in face heights, source first."""
    source, targets = gaps[0], gaps[1:]
    return ((targets - POSE_GAIN * source - POSE_SLACK) / (POSE_SLACK + source / 2)).clamp(0, 1)


def closing(gaps: Tensor) -> Tensor:
    """How much [V] in 0..1 of an eyelid is new, from gaps [1 + V] in face heights, source first."""
    source, targets = gaps[0], gaps[1:]
    return ((HALF_SHUT * source - targets) / ((HALF_SHUT - SHUT) * source.clamp_min(POSE_SLACK))).clamp(0, 1)
