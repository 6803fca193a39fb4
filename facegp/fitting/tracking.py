"""Following people through a window of video, by halving the gaps between the frames that are done."""

from dataclasses import dataclass

import torch
from torch import Tensor

from facegp.batching import in_slices
from facegp.fitting import flow
from facegp.fitting.annotations import Annotations, Verdict
from facegp.fitting.fitter import Fitter
from facegp.fitting.judge import reshaped
from facegp.fitting.search import Search
from facegp.geometry.album import Album
from facegp.models.chip import Chips
from facegp.models.cohort import Cohort

STRETCH = 32  # frames from one that is searched to the next
MOST_SEARCHED = 64  # frames at once, each of which is copied whole
FAR = 4  # frames from its neighbours, at which a frame may differ from them by a whole syllable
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
        self.patches = self.result.shape.new_zeros(
            len(self.frames), flow.PATCH, flow.PATCH, len(self.markup.inner)
        )

    def between(self, before: Tensor, due: Tensor, after: Tensor) -> None:
        """Do the frames `due` [F], each from whichever of its neighbours [F] are good."""
        before, after = before.where(self._is_ok(before), after), after.where(self._is_ok(after), before)
        if len(guided := self._is_ok(before).nonzero()[:, 0]):
            self._from_guess(before[guided], due[guided], after[guided])
        self.search(due[~self._is_ok(due)])

    def search(self, due: Tensor) -> None:
        in_slices(lambda part: self._search(due[part]), len(due), MOST_SEARCHED)

    def _search(self, due: Tensor) -> None:
        found = self.fitter.annotate(self.cohort[due], Album.of(self.frames.index_select(0, due)))
        self.result = self.result.put(due, found)
        if self.fitter.flow is not None and len(good := due[found.verdict == Verdict.OK]):
            self._remember(good, self._chips(good, self.result.shape[good]))

    def _from_guess(self, before: Tensor, due: Tensor, after: Tensor) -> None:
        """A frame with one good neighbour has it both `before` and `after`."""
        share = ((due - before) / (after - before).clamp_min(1)).clamp(0, 1).to(self.patches)
        guess = self.result[before].blended(self.result[after], share)
        chips, shapes, carried = None, guess.shape, torch.zeros_like(guess.fitted)
        if self.fitter.flow is not None:
            chips = self._chips(due, guess.shape)
            earlier, later = (
                flow.Neighbour(self.result.shape[n], self.patches.index_select(0, n)) for n in (before, after)
            )
            shapes, explained = self.fitter.flow(chips, earlier, later, share, self.markup)
            carried = explained & (before < after)
        if len(some := carried.nonzero()[:, 0]):
            moved = self.cohort[due[some]].map(reshaped, guess[some], shapes[some], appearance=False)
            self.result = self.result.put(due[some], moved)
        far = (due - before).abs() >= FAR
        self._follow(due, shapes, ~carried & ~far, self.fitter.follow)
        self._follow(due, shapes, ~carried & far, self.fitter.leap or self.fitter.follow)
        if chips is not None and (after - before != 2).any():  # or none is left to have these for neighbours
            self._remember(due, chips)

    def _follow(self, due: Tensor, shapes: Tensor, chosen: Tensor, search: Search) -> None:
        if len(due := due[chosen]):
            found = self.fitter.followed(self.cohort, self.album, due, shapes[chosen], search)
            arrived = (found.shape - shapes[chosen]).norm(dim=-1).mean(1) < ASTRAY * found.unit
            self.result = self.result.put(due[arrived], found[arrived])

    def _remember(self, frames: Tensor, chips: Chips) -> None:
        patches = flow.patches(chips, self.result.shape[frames].nan_to_num(), self.markup)
        self.patches.index_copy_(0, frames, patches)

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
    return changes > CUT * (sparse - sparse.mean(1, keepdim=True)).square().mean(1).sqrt()
