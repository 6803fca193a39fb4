"""Fitting video, in windows whose bounds depend on the clip alone."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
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
from facegp.io.video import Frame, read_frames
from facegp.models.cohort import Cohort
from facegp.models.person import PersonModel
from facegp.workflows.annotate.plan import Item
from facegp.workflows.annotate.records import to_records

MOST_FRAMES, MOST_PIXELS = 32 * STRETCH + 1, 2**27  # in a window, and in a batch of short ones


@dataclass
class Window:
    item: Item
    first: int = 0
    before: Tensor | None = None  # the frame before, [1, H, W]
    frames: list[Frame] = field(default_factory=list)
    last: bool = False
    fault: str = ""


def windows(item: Item, first: int = 0) -> Iterator[Window]:
    """A clip's windows from frame `first` on. The earlier frames are decoded too, as seeking is inexact."""
    window = Window(item)
    try:
        for frame in read_frames(Path(item.image), raw=True):  # features ignore brightness and contrast
            if not _go_together(window.frames, [frame]):
                if window.first >= first:
                    yield window
                window = Window(item, frame.index, window.frames[-1].pixels)
            window.frames.append(frame)
    except InputError as error:
        window.fault = str(error)
    window.last = True
    yield window


def batches(source: Iterable[Window]) -> Iterator[list[Window]]:
    """Short clips are tracked together, since one alone has too few stretches to fill a batch."""
    batch: list[Window] = []
    frames: list[Frame] = []
    for window in source:
        if not _go_together(frames, window.frames):
            yield batch
            batch, frames = [], []
        batch.append(window)
        frames += window.frames
        if not window.last:  # it is full, so it need not wait for the next one to be decoded
            yield batch
            batch, frames = [], []
    if batch:
        yield batch


def fit_windows(
    models: Mapping[str, PersonModel], fitter: Fitter, extras: tuple[str, ...], batch: list[Window]
) -> list[Piece]:
    data, lengths = [b""] * len(batch), [len(window.frames) for window in batch]
    if frames := [frame for window in batch for frame in window.frames]:
        cohort = Cohort.of([models[window.item.person.name] for window in batch for _ in window.frames])
        pixels = prepared(torch.stack([frame.pixels for frame in frames]), cohort.first)
        parts = zip(pixels.split(lengths), batch, strict=True)
        cuts = torch.cat([find_cuts(part, window.before) for part, window in parts if window.frames])
        found = track(cohort, fitter, pixels, cuts)
        records = to_records(found, extras, [frame.time for frame in frames], cuts)
        ends = accumulate(lengths)
        data = [records[end - length : end].tobytes() for end, length in zip(ends, lengths, strict=True)]
    return [
        Piece(window.item.key, window.first, len(window.frames), window.last, window.fault, content)
        for window, content in zip(batch, data, strict=True)
    ]


def _go_together(frames: list[Frame], more: list[Frame]) -> bool:
    """Whether they have one size, and are few enough to fit at once."""
    if not frames or not more:
        return True
    pixels = frames[0].pixels
    most = min(MOST_FRAMES, max(RADIUS, MOST_PIXELS // pixels.numel()))
    return more[0].pixels.shape == pixels.shape and len(frames) + len(more) <= most
