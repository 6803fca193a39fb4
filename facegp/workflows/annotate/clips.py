"""Fitting video, in windows whose bounds depend on the clip alone."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import accumulate
from pathlib import Path

import torch
from torch import Tensor

from facegp.annotator import prepared
from facegp.errors import InputError
from facegp.fitting.fitter import Fitter
from facegp.fitting.smoothing import RADIUS
from facegp.fitting.tracking import STRETCH, find_cuts, track
from facegp.io.journal import Piece
from facegp.io.video import read_frames
from facegp.models.cohort import Cohort
from facegp.models.person import PersonModel
from facegp.tensors import joined
from facegp.workflows.annotate.plan import Item
from facegp.workflows.annotate.records import to_records

MOST_FRAMES, MOST_PIXELS = 32 * STRETCH + 1, 2**27  # in a window, and in a batch of short ones
NO_FRAMES = torch.empty(0, 1, 1, 1, dtype=torch.uint8)


@dataclass(frozen=True)
class Window:
    item: Item
    first: int = 0
    before: Tensor | None = None  # the frame before, [1, H, W]
    pixels: Tensor = NO_FRAMES  # [T, 1, H, W]
    times: list[float] = field(default_factory=list)
    last: bool = False
    fault: str = ""


def windows(item: Item, first: int = 0) -> Iterator[Window]:
    """A clip's windows from frame `first` on. The earlier frames are decoded too, as seeking is inexact."""
    window, fault = Window(item), ""
    try:
        for frame in read_frames(Path(item.image), raw=True):  # features ignore brightness and contrast
            if len(window.times) == len(window.pixels) or frame.pixels.shape != window.pixels.shape[1:]:
                filled = window.pixels[: len(window.times)]
                if window.times and window.first >= first:
                    yield replace(window, pixels=filled)
                space = frame.pixels.new_empty(_room(frame.pixels), *frame.pixels.shape)
                window = Window(item, frame.index, filled[-1].clone() if window.times else None, space)
            window.pixels[len(window.times)] = frame.pixels
            window.times.append(frame.time)
    except InputError as error:
        fault = str(error)
    # A short one gives up its spare room, since it may wait for many others.
    filled = window.pixels[: len(window.times)]
    yield replace(window, pixels=filled if window.first else filled.clone(), last=True, fault=fault)


def batches(source: Iterable[Window]) -> Iterator[list[Window]]:
    """Short clips are tracked together, since one alone has too few frames to fill a batch.

    A later window goes alone: no cut would part it from the clip before it.
    """
    batch: list[Window] = []
    for window in source:
        if batch and (window.first or not _go_together([*batch, window])):
            yield batch
            batch = []
        batch.append(window)
        if window.first or not window.last:
            yield batch
            batch = []
    if batch:
        yield batch


def fit_windows(
    models: Mapping[str, PersonModel], fitter: Fitter, extras: tuple[str, ...], batch: list[Window]
) -> list[Piece]:
    data, lengths = [b""] * len(batch), [len(window.times) for window in batch]
    if filled := [window for window in batch if window.times]:
        cohort = Cohort.of([models[window.item.person.name] for window in filled for _ in window.times])
        pixels = prepared(joined([window.pixels for window in filled]), cohort.first)
        cuts = torch.cat([find_cuts(window.pixels, window.before) for window in filled])
        found = track(cohort, fitter, pixels, cuts.to(pixels.device))
        records = to_records(found, extras, [time for window in filled for time in window.times], cuts)
        ends = accumulate(lengths)
        data = [records[end - length : end].tobytes() for end, length in zip(ends, lengths, strict=True)]
    return [
        Piece(window.item.key, window.first, length, window.last, window.fault, content)
        for window, length, content in zip(batch, lengths, data, strict=True)
    ]


def _room(frame: Tensor) -> int:
    """How many frames like this one [1, H, W] are fitted at once."""
    return min(MOST_FRAMES, max(RADIUS, MOST_PIXELS // frame.numel()))


def _go_together(batch: list[Window]) -> bool:
    """Whether their frames have one size, and are few enough to fit at once."""
    filled = [window.pixels for window in batch if window.times]
    alike = all(pixels.shape[1:] == filled[0].shape[1:] for pixels in filled)
    return not filled or (alike and sum(map(len, filled)) <= _room(filled[0][0]))
