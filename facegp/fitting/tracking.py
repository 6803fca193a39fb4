"""Following people through a window of video, by halving the gaps between the frames that are done."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from facegp.fitting import flow
from facegp.fitting.annotations import Annotations, Verdict
from facegp.fitting.fitter import Fitter
from facegp.fitting.judge import reshaped
from facegp.geometry.album import Album
from facegp.models.chip import Chips
from facegp.models.cohort import Cohort

STRETCH = 32  # frames from one that is searched to the next
MOST_SEARCHED = 64  # frames at once, each of which is copied whole
ASTRAY = 0.04  # a fit that ends this many face-frame units from its start may not have arrived
CUT = 0.25  # the change between two frames, as a share of their contrast, that a cut exceeds


def track(cohort: Cohort, fitter: Fitter, frames: Tensor, cuts: Tensor) -> Annotations:
    """Annotate consecutive grey frames [T, 1, H, W]. `cuts` [T] marks those that start a new shot.

    Each shot's ends and evenly spaced frames between are searched. Then the middle frames of all the gaps
    are done as one batch, until none is left. Shots are tracked as they would be alone, so clips of several
    people may be laid end to end.
    """
    index = torch.arange(len(frames), device=frames.device)
    since_cut = index - index.where(cuts, 0).cummax(0).values
    done = index[(since_cut % STRETCH == 0) | cuts.roll(-1) | (index == len(frames) - 1)]
    tracker = _Tracker(cohort, fitter, frames)
    tracker.search(done)
    while len(done) < len(frames):
        wide = done.diff() > 1
        before, after = done[:-1][wide], done[1:][wide]
        tracker.between(before, due := (before + after) // 2, after)
        done = torch.cat([done, due]).sort().values
    return tracker.result


@dataclass
class _Tracker:
    """A frame is carried by its pixels if they allow, or else fitted from a guess, or else searched."""

    cohort: Cohort
    fitter: Fitter
    frames: Tensor

    def __post_init__(self) -> None:
        self.album, self.markup = Album.of_batch(self.frames), self.cohort.first.markup
        self.result = Annotations.empty(len(self.frames), self.cohort.first)
        self.patches = self.result.shape.new_zeros(len(self.frames), flow.PATCH, flow.PATCH, self.markup.size)

    def between(self, before: Tensor, due: Tensor, after: Tensor) -> None:
        """Do the frames `due` [F], each from whichever of its neighbours [F] are good."""
        before, after = before.where(self._is_ok(before), after), after.where(self._is_ok(after), before)
        share = ((due - before) / (after - before).clamp_min(1)).clamp(0, 1).to(self.patches)
        guess = self.result[before].blended(self.result[after], share)
        if self.fitter.flow is not None and len(both := (before < after).nonzero()[:, 0]):
            expected = self.patches[before[both]].lerp(
                self.patches[after[both]], share[both, None, None, None]
            )
            guess = guess.put(both, self._carry(due[both], guess[both], expected))
        left = ~self._is_ok(due) & (guess.verdict == Verdict.OK)
        self._follow(due[left], guess.shape[left])
        self.search(due[~self._is_ok(due)])

    def search(self, due: Tensor) -> None:
        for first in range(0, len(due), MOST_SEARCHED):
            some = due[first : first + MOST_SEARCHED]
            self._keep(
                some, self.fitter.annotate(self.cohort[some], Album.of(self.frames.index_select(0, some)))
            )

    def _carry(self, due: Tensor, guess: Annotations, expected: Tensor) -> Annotations:
        """Keep the frames that their neighbours explain. Returns better guesses for all."""
        assert self.fitter.flow is not None
        shapes, patches, explained = self.fitter.flow(
            self._chips(due, guess.shape), guess.shape, expected, self.markup
        )
        if len(kept := explained.nonzero()[:, 0]):
            moved = self.cohort[due[kept]].map(reshaped, guess[kept], shapes[kept], appearance=False)
            self.result = self.result.put(due[kept], moved)
            self.patches = self.patches.index_copy(0, due[kept], patches[kept])
        return replace(guess, shape=shapes)

    def _follow(self, due: Tensor, shapes: Tensor) -> None:
        if len(due):
            found = self.fitter.followed(self.cohort, self.album, due, shapes)
            arrived = (found.shape - shapes).norm(dim=-1).mean(1) < ASTRAY * found.unit
            self._keep(due[arrived], found[arrived])

    def _keep(self, due: Tensor, found: Annotations) -> None:
        self.result = self.result.put(due, found)
        if self.fitter.flow is not None and (good := found.verdict == Verdict.OK).any():
            patches = flow.patches(self._chips(due[good], found.shape[good]), found.shape[good])
            self.patches = self.patches.index_copy(0, due[good], patches)

    def _chips(self, due: Tensor, shapes: Tensor) -> Chips:
        return Chips.cut(self.album, due, self.markup.anchor_points(shapes), flow.SIDE)

    def _is_ok(self, frames: Tensor) -> Tensor:
        return self.result.verdict[frames] == Verdict.OK


def find_cuts(frames: Tensor, before: Tensor | None = None) -> Tensor:
    """[T], true where frames [T, 1, H, W] start a new shot. `before` [1, H, W] precedes them, if any does."""
    step = max(1, min(frames.shape[2:]) // 32)
    sparse = frames[..., ::step, ::step].flatten(1).float()
    previous = torch.full_like(sparse[:1], torch.inf)
    if before is not None and before.shape == frames.shape[1:]:
        previous = before[None, :, ::step, ::step].flatten(1).to(sparse)
    changes = sparse.diff(dim=0, prepend=previous).abs().mean(1)
    return changes > CUT * sparse.std(1, correction=0)
