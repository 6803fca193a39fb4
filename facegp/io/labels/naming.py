"""How a label file is named after its image, and how points are named inside one."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from facegp.io.images import IMAGE_SUFFIXES
from facegp.io.targets import is_media, natural_order
from facegp.io.video import VIDEO_SUFFIXES

_STEM = re.compile(r"(?P<image>.+?)(\.frame(?P<frame>[0-9]{6,}))?(\.face[0-9]+)?", re.DOTALL)
_NUMBERED = re.compile(r"(?P<index>[0-9]{1,9})( (?P<name>.*))?", re.DOTALL)


def label_stem(image: Path, stem_is_shared: bool, frame: int | None, number: int | None) -> str:
    """`a` for a.jpg if that says it all. Otherwise `a.jpg`, `a.jpg.face2` or `clip.mp4.frame000012`."""
    markers = ("" if frame is None else f".frame{frame:06}") + ("" if number is None else f".face{number}")
    misleading = is_media(image.stem) or split_stem(image.stem)[0] != image.stem
    return image.name + markers if markers or stem_is_shared or misleading else image.stem


def split_stem(stem: str) -> tuple[str, int]:
    """The image's name or stem, and the frame, out of a label file's stem."""
    match = _STEM.fullmatch(stem)
    return (match["image"], int(match["frame"] or 0)) if match else (stem, 0)


def images_named(folder: Path, name: str) -> list[Path]:
    """The image with this name, or else the photos with this stem, or else the videos."""
    if is_media(name) and os.path.isfile(folder / name):
        return [folder / name]
    return files_with_stem(folder, name, IMAGE_SUFFIXES) or files_with_stem(folder, name, VIDEO_SUFFIXES)


def files_with_stem(folder: Path, stem: str, suffixes: Iterable[str]) -> list[Path]:
    """Tries each name in turn, because listing a folder of a million files for each of them would not do."""
    start, found = os.path.join(folder, stem), []
    for suffix in suffixes:
        if name := next(filter(os.path.isfile, (start + suffix, start + suffix.upper())), None):
            found.append(Path(name))
    return found


def numbered(names: Sequence[str] | None, count: int) -> list[str]:
    """Labels that keep their order when sorted as text: `07`, or `07 left eye`."""
    numbers = [f"{index:0{len(str(count - 1))}}" for index in range(count)]
    return [f"{number} {name}" for number, name in zip(numbers, names, strict=True)] if names else numbers


def distinct_labels(names: Sequence[str] | None, count: int) -> list[str]:
    """The names themselves if they can tell the points apart without suggesting another order."""
    if names and len(set(names)) == count and all(name.strip() == name != "" for name in names):
        if not all(map(_NUMBERED.fullmatch, names)):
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
