"""Removing jitter from a track, without delay and without flattening what really moves."""

import torch
from torch import Tensor

RADIUS = 2  # frames of context that `smooth` uses on either side
JITTER = 0.007  # in face-frame units: a larger correction would be undoing real motion


def smooth(points: Tensor, units: Tensor, joined: Tensor) -> Tensor:
    """Smooth points [T, Q, 2] of faces with these units [T]. `joined` [T − 1] links each frame to the next.

    The filter is binomial, so symmetric, and nothing passes where there is no link. Its correction fades
    out where it is too large to be noise, which keeps the peaks of speech and blinks.
    """
    inside = torch.nn.functional.pad(joined[:-1] & joined[1:], (1, 1))[: len(points), None, None]
    blurred = points
    for _ in range(RADIUS):
        blurred = torch.where(inside, (blurred.roll(1, 0) + 2 * blurred + blurred.roll(-1, 0)) / 4, blurred)
    correction = (blurred - points).nan_to_num()
    size = correction.norm(dim=-1, keepdim=True) / (JITTER * units[:, None, None])
    return points + (correction / (1 + size**4)).nan_to_num()
