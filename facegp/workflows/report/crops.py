"""Small grey crops that travel inside the page, for when it cannot reach the files."""

import base64
import io
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image
from torch import Tensor

from facegp.errors import InputError
from facegp.io.images import as_array, read_grey
from facegp.io.video import is_video
from facegp.workflows.report.frames import chosen_frames
from facegp.workflows.report.shortlist import Entry

SIDE = 192  # pixels
MARGIN = 1.5  # a crop's side, in extents of its points; the page uses the same

Crop = tuple[str, list[float]]  # a data URL, and its left, top, width and height in the image


def embedded_crops(entries: Sequence[Entry], count: int, frames: int | None) -> dict[int, Crop]:
    """Crops of the first `count` entries that have points, by index.

    A frame is reached only by decoding those before it, and no more than `frames` are decoded in all.
    """
    crops, reached, clips = {}, dict[str, int](), dict[str, list[int]]()
    for index, entry in enumerate(entries):
        if count == 0:
            break
        if entry.points is None or not np.isfinite(entry.points).any():
            continue
        if not is_video(entry.image):
            with suppress(InputError):
                reduction = next((r for r in (8, 4, 2) if _square(entry.points)[2] / r >= 0.7 * SIDE), 1)
                crops[index] = _crop(read_grey(Path(entry.image), reduction), reduction, entry.points)
        elif frames is None or (further := entry.frame + 1 - reached.get(entry.image, 0)) <= frames:
            if frames is not None and further > 0:
                frames, reached[entry.image] = frames - further, entry.frame + 1
            clips.setdefault(entry.image, []).append(index)
        else:
            continue
        count -= 1
    for clip, indices in clips.items():
        with suppress(InputError):
            crops.update(_from_clip(Path(clip), entries, indices))
    return crops


def _from_clip(clip: Path, entries: Sequence[Entry], indices: list[int]) -> Iterator[tuple[int, Crop]]:
    for frame in chosen_frames(clip, {entries[index].frame for index in indices}):
        for index in indices:
            if entries[index].frame == frame.index and (points := entries[index].points) is not None:
                yield index, _crop(frame.pixels, 1, points)


def _square(points: np.ndarray) -> tuple[float, float, float]:
    """(left, top, side) around points [N, 2], measured from the image's corner."""
    low, high = np.nanmin(points, 0) + 0.5, np.nanmax(points, 0) + 0.5
    side = max(MARGIN * float((high - low).max()), 48)
    left, top = ((low + high - side) / 2).tolist()
    return left, top, side


def _crop(pixels: Tensor, reduction: int, points: np.ndarray) -> Crop:
    left, top, side = (round(length / reduction) for length in _square(points))
    image, size = Image.fromarray(as_array(pixels)), min(side, SIDE)
    box = left, top, left + side, top + side
    if side <= 2 * max(image.size):
        crop = image.crop(box).resize((size, size), Image.Resampling.BILINEAR)
    else:  # wild points would ask for a huge copy
        crop = image.transform((size, size), Image.Transform.EXTENT, box)
    crop.save(encoded := io.BytesIO(), "JPEG", quality=80)
    url = "data:image/jpeg;base64," + base64.b64encode(encoded.getvalue()).decode()
    return url, [reduction * length for length in (left, top, side, side)]
