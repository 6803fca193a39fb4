"""Fitting video, in windows whose bounds depend on the clip alone."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import torch
from torch import Tensor

from facegp.annotator import Annotator
from facegp.errors import InputError
from facegp.fitting.smoothing import RADIUS
from facegp.fitting.tracking import REACH, find_cuts, track
from facegp.io.journal import Piece
from facegp.io.video import Frame, read_frames
from facegp.workflows.annotate.plan import Item
from facegp.workflows.annotate.records import to_records

MOST_FRAMES, MOST_PIXELS = 30 * (2 * REACH + 1), 2**26  # in a window


@dataclass
class Window:
    key: bytes
    first: int = 0
    before: Tensor | None = None  # the frame before, [1, H, W]
    frames: list[Frame] = field(default_factory=list)
    last: bool = False
    fault: str = ""

    def takes(self, frame: Frame) -> bool:
        count, same_size = (
            len(self.frames),
            not self.frames or frame.pixels.shape == self.frames[0].pixels.shape,
        )
        return same_size and count < min(MOST_FRAMES, max(RADIUS, MOST_PIXELS // frame.pixels.numel()))


def windows(item: Item) -> Iterator[Window]:
    window = Window(item.key)
    try:
        for frame in read_frames(Path(item.image)):
            if not window.takes(frame):
                yield window
                window = Window(item.key, frame.index, window.frames[-1].pixels)
            window.frames.append(frame)
    except InputError as error:
        window.fault = str(error)
    window.last = True
    yield window


def fit_window(annotator: Annotator, window: Window, extras: tuple[str, ...]) -> Piece:
    data = b""
    if window.frames:
        frames = annotator.prepared(torch.stack([frame.pixels for frame in window.frames]))
        cuts = find_cuts(frames, window.before)
        found = track(annotator.model, annotator.fitter, frames, cuts)
        data = to_records(found, extras, [frame.time for frame in window.frames], cuts).tobytes()
    return Piece(window.key, window.first, len(window.frames), window.last, window.fault, data)
