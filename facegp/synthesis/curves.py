"""Curves through points, and smooth weights that fade with distance."""

import math

import torch
from torch import Tensor
from torch.nn.functional import pad


def interpolation(knots: Tensor, at: Tensor) -> Tensor:
    """Weights [..., Q, K] that interpolate linearly at [..., Q] between rising knots [..., K].

    Beyond the ends, the end's value holds.
    """
    passed = (at[..., None] - knots[..., None, :-1]) / knots.diff().clamp_min(1e-6)[..., None, :]
    passed = passed.clamp(0, 1)
    return pad(passed, (1, 0), value=1) - pad(passed, (0, 1))


def height_at(curve: Tensor, x: Tensor) -> Tensor:
    """The y [..., Q] at x [..., Q] of the line through points [..., K, 2] that run from left to right."""
    start, step = curve[..., :-1, :], curve.diff(dim=-2)
    passed = ((x[..., None, :] - start[..., :1]) / step[..., :1].clamp_min(1e-6)).clamp(0, 1)
    return curve[..., :1, 1] + (passed * step[..., 1:]).sum(-2)


def bump(distance: Tensor) -> Tensor:
    """One at zero, fading smoothly to zero at ±1. Bumps that stand one apart add up to one."""
    return 0.5 + 0.5 * torch.cos(math.pi * distance.clamp(-1, 1))


def level_axes(left: Tensor, right: Tensor) -> tuple[Tensor, Tensor]:
    """The rotation [..., 2, 2] that levels the line between two points [..., 2], and its length [...].

    `(points - left) @ rotation` lie along and below the line.
    """
    length = (right - left).square().sum(-1).add(1e-12).sqrt()
    cos, sin = ((right - left) / length[..., None]).unbind(-1)
    return torch.stack([cos, -sin, sin, cos], -1).unflatten(-1, (2, 2)), length
