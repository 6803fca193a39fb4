"""A few frames of a clip."""

from collections.abc import Iterator, Set
from itertools import islice
from pathlib import Path

from facegp.io.video import Frame, read_frames


def chosen_frames(clip: Path, numbers: Set[int], colour: bool = False) -> Iterator[Frame]:
    """In order, from one pass that stops at the last of them."""
    return (frame for frame in islice(read_frames(clip, colour), max(numbers) + 1) if frame.index in numbers)
