"""Following a person through a window of video, as many short stretches at once."""

from collections.abc import Sequence
from itertools import accumulate

import torch
from torch import Tensor

from facegp.fitting.annotations import Annotations, Verdict
from facegp.fitting.fitter import Fitter
from facegp.geometry.pyramid import Pyramid
from facegp.models.person import PersonModel

REACH = 8  # frames that are followed on either side of one that is searched
STRETCH = 2 * REACH + 1
CUT = 0.25  # the change between two frames, as a share of their contrast, that a cut exceeds


def track(
    model: PersonModel, fitter: Fitter, frames: Tensor, cuts: Tensor, lengths: Sequence[int] = ()
) -> Annotations:
    """Annotate consecutive grey frames [T, 1, H, W]. `cuts` [T] marks those that start a new shot.

    Evenly spaced frames are searched, and the face is followed from each in both directions. Where it is
    lost, the frame is searched too, so it is found again at once. Clips of these `lengths` may be laid end to
    end, and each is tracked as it would be alone.
    """
    count, device = len(frames), frames.device
    index = torch.arange(count, device=device)
    starts = accumulate(lengths, initial=0)
    key = torch.cat([start + _keys(index[:n]) for start, n in zip(starts, lengths or [count], strict=False)])
    result = Annotations.empty(count, model)
    for distance in range(REACH + 1):
        due = index[(index - key).abs() == distance]
        neighbour = due + (key[due] - due).sign()
        linked = (result.verdict[neighbour] == Verdict.OK) & ~cuts[due.maximum(neighbour)]
        if linked.any():
            found = fitter.followed(
                model, Pyramid(frames.index_select(0, due[linked])), result.shape[neighbour[linked]]
            )
            result = result.put(due[linked], found)
        if len(lost := due[result.verdict[due] != Verdict.OK]):
            result = result.put(lost, fitter.annotate(model, Pyramid(frames.index_select(0, lost))))
    return result


def _keys(frames: Tensor) -> Tensor:
    """For a clip's frame numbers [T], the searched frame that each is followed from."""
    return (frames // STRETCH * STRETCH + REACH).clamp_max(len(frames) - 1)


def find_cuts(frames: Tensor, before: Tensor | None = None) -> Tensor:
    """[T], true where frames [T, 1, H, W] start a new shot. `before` [1, H, W] precedes them, if any does."""
    step = max(1, min(frames.shape[2:]) // 32)
    sparse = frames[..., ::step, ::step].flatten(1).float()
    previous = torch.full_like(sparse[:1], torch.inf)
    if before is not None and before.shape == frames.shape[1:]:
        previous = before[None, :, ::step, ::step].flatten(1).to(sparse)
    changes = sparse.diff(dim=0, prepend=previous).abs().mean(1)
    return changes > CUT * sparse.std(1, correction=0)
