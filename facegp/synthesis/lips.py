"""Giving a mesh a seam between the lips, along which it can open."""

import torch
from torch import Tensor

from facegp.geometry.markup import Markup
from facegp.synthesis.anatomy import INNER_LIPS, OUTER_LIPS
from facegp.synthesis.openings import POSE_SLACK, Opening, face_height

STATIONS = (0.15, 0.3, 0.5, 0.7, 0.85)  # where made-up inner points stand, from corner to corner
UPPER_LIP_SHARE = 0.4  # of the height of closed lips
LIP_STRETCH = 1.1  # lips grow this much thicker, as they do with pose, before they part
SEAM = 0.03  # the least gap for triangulating, in mouth widths


def with_inner_lips(shapes: Tensor, markup: Markup) -> tuple[Tensor, list[int], list[int]]:
    """Shapes [1 + V, N, 2], source first, as [1 + V, M, 2] with the inner lips' upper and lower points.

    For a markup without inner lips, points are added: the source's mouth is taken to be closed, and its
    lips keep their thickness as the outer rims draw apart.
    """
    if markup.contours.get(INNER_LIPS[0]):
        return shapes, markup.contours[INNER_LIPS[0]], markup.contours[INNER_LIPS[1]]
    outer_upper, outer_lower = (markup.contours[name] for name in OUTER_LIPS)
    mouth = Opening.between(shapes[:, outer_upper], shapes[:, outer_lower])
    along = mouth.width[:, None] * shapes.new_tensor(STATIONS)
    top, bottom = mouth.rims_at(along)
    height = face_height(shapes, markup)[:, None]
    thickest = (LIP_STRETCH * (bottom - top)[0] / height[0] + POSE_SLACK / 2) * height
    flesh = (bottom - top).minimum(thickest)
    rims = torch.cat([top + UPPER_LIP_SHARE * flesh, bottom - (1 - UPPER_LIP_SHARE) * flesh], 1)
    added = mouth.to_pixels(torch.stack([along.repeat(1, 2), rims], -1))

    new = list(range(markup.size, markup.size + 2 * len(STATIONS)))
    upper, lower = (
        [outer_upper[0], *half, outer_upper[-1]] for half in (new[: len(STATIONS)], new[len(STATIONS) :])
    )
    return torch.cat([shapes, added], 1), upper, lower


@torch.no_grad()
def parted(points: Tensor, upper: list[int], lower: list[int]) -> Tensor:
    """Points [M, 2] with the inner lips a little apart.

    The points of closed lips coincide or even cross, and a mesh built on them would sew the lips together.
    """
    mouth = Opening.between(points[None, upper], points[None, lower])
    points = points.clone()
    for index, rim, sign in ((upper, mouth.upper, -1), (lower, mouth.lower, 1)):
        top, bottom = mouth.rims_at(rim[:, 1:-1, 0])
        lacking = (SEAM * mouth.width - (bottom - top)[0]).relu()
        points[index[1:-1]] += sign * lacking[:, None] / 2 * mouth.axes[0, :, 1]
    return points
