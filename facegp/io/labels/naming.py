"""How a label file is named after its image, and how points are named inside one."""

import os
import re
import time
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from facegp.io.images import is_image
from facegp.io.targets import is_media, natural_order
from facegp.io.video import is_video

CLOCK_TICK = 2  # seconds, on FAT disks
_STEM = re.compile(r"(?P<image>.+?)(\.frame(?P<frame>[0-9]{6,}))?(\.face[0-9]+)?", re.DOTALL)
_NUMBERED = re.compile(r"(?P<index>[0-9]{1,9})( (?P<name>.*))?", re.DOTALL)


def label_stem(image: Path, stem_is_shared: bool, frame: int | None, number: int | None) -> str:
    """`a` for a.jpg if that says it all. Otherwise `a.jpg`, `a.jpg.face2` or `clip.mp4.frame000012`."""
    markers = ("" if frame is None else f".frame{frame:06}") + ("" if number is None else f".face{number}")
    misleading = not is_media(image) or is_media(image.stem) or split_stem(image.stem)[0] != image.stem
    return image.name + markers if markers or stem_is_shared or misleading else image.stem


def split_stem(stem: str) -> tuple[str, int]:
    """The image's name or stem, and the frame, out of a label file's stem."""
    match = _STEM.fullmatch(stem)
    return (match["image"], int(match["frame"] or 0)) if match else (stem, 0)


def images_named(folder: Path, name: str) -> list[Path]:
    """The image with this name, or else the photos with this stem, or else the videos."""
    if is_media(name) and os.path.isfile(folder / name):
        return [folder / name]
    found = files_with_stem(folder, name)
    return list(filter(is_image, found)) or list(filter(is_video, found))


def files_with_stem(folder: Path, stem: str) -> list[Path]:
    """The files that differ only in their suffix. A folder is listed once for as long as it is unchanged."""
    try:
        changed = os.stat(folder).st_mtime
        # A disk's clock may be too coarse to show a second change soon after the first.
        listing = _listing.__wrapped__ if abs(time.time() - changed) < CLOCK_TICK else _listing
        return [folder / name for name in listing(os.path.abspath(folder), changed).get(stem, ())]
    except OSError:
        return []


@lru_cache(maxsize=8)
def _listing(folder: str, changed: float) -> dict[str, list[str]]:
    names = defaultdict(list)
    for name in sorted(os.listdir(folder)):
        names[name.rpartition(".")[0]].append(name)
    return names


def numbered(names: Sequence[str] | None, count: int) -> list[str]:
    """Labels that keep their order when sorted as text: `07`, or `07 left eye`."""
    numbers = [f"{index:0{len(str(count - 1))}}" for index in range(count)]
    return [f"{number} {name}" for number, name in zip(numbers, names, strict=True)] if names else numbers


def distinct_labels(names: Sequence[str] | None, count: int) -> list[str]:
    """The names themselves if they can tell the points apart without suggesting another order."""
    distinct = names and len(set(names)) == count and all(name.strip() == name != "" for name in names)
    if names and distinct and not all(map(_NUMBERED.fullmatch, names)):
        return list(names)
    return numbered(names, count)


def names_from(labels: Sequence[str]) -> tuple[str, ...] | None:
    """Undo `numbered`. Labels that only count the points are no names."""
    matches = [match for label in labels if (match := _NUMBERED.fullmatch(label))]
    if [int(match["index"]) for match in matches] == list(range(len(labels))):
        if all(match["name"] is None for match in matches):
            return None
        return tuple(match["name"] or "" for match in matches)
    return tuple(labels)


def in_number_order(labels: Sequence[str]) -> list[str]:
    """Sorted by number if every label starts with one, and otherwise as they are."""
    return sorted(labels, key=natural_order) if all(map(_NUMBERED.fullmatch, labels)) else list(labels)
