"""A picture of each still and a video of each clip, with the points drawn on."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

from torch import Tensor

from facegp.errors import InputError
from facegp.io.images import read_image, write_image
from facegp.io.labels import Row
from facegp.io.video import Frame, VideoWriter, frame_rate, is_video, read_frames
from facegp.workflows.drawing import COLOURS, with_caption, with_points


def write_overlay(target: Path, rows: Iterable[Row], path: Path) -> None:
    """Draw a target's rows to `path`, with .jpg or .mp4 added if it ends otherwise."""
    suffix = ".mp4" if is_video(target) else ".jpg"
    path = path if path.suffix.lower() == suffix else path.with_name(path.name + suffix)
    read = (row for row in rows if row.status != "error")
    if (first := next(read, None)) is None:
        return
    if not is_video(target):
        write_image(path, _drawn(read_image(target), first))
        return
    with VideoWriter(path, frame_rate(target)) as video:
        for row, frame in zip(chain([first], read), _readable_frames(target), strict=False):
            video.write(_drawn(frame.pixels, row))


def _readable_frames(clip: Path) -> Iterator[Frame]:
    with suppress(InputError):  # the table reports a damaged end
        yield from read_frames(clip, colour=True)


def _drawn(picture: Tensor, row: Row) -> Tensor:
    colour = COLOURS[row.status]
    if row.points is not None:
        picture = with_points(picture, row.points, colour)
    return picture if row.status == "ok" else with_caption(picture, row.status, colour)
