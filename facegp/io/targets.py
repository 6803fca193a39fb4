"""From what the user typed to the images and videos that it means."""

import glob
import os
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path

from facegp.errors import InputError
from facegp.io.images import is_image
from facegp.io.limits import MAX_NESTING, unreadable
from facegp.io.video import is_video

_DIGITS = re.compile(r"([0-9]{1,100})")
_WILDCARD = re.compile(r"[*?\[]")


def expand(pattern: Path, leave_out: Iterable[Path] = ()) -> list[Path]:
    """The images and videos that a file, folder (at any depth) or glob stands for, in natural order.

    Searches pass over hidden files, and over the files and folders in `leave_out`. A file that is named
    outright always comes back, even if it is missing, so that the attempt to read it is what reports it.
    """
    text = os.path.expanduser(pattern)
    if os.path.isdir(text):
        start, matches = text, [text]
    elif os.path.lexists(text) or not _WILDCARD.search(text):
        return [Path(text)]
    else:
        start, rest = _split_glob(Path(text))
        # Cameras write .JPG where people type .jpg.
        stem, suffix = os.path.splitext(rest)
        if is_media(rest):
            rest = stem + "".join(f"[{letter.lower()}{letter.upper()}]" for letter in suffix)
        matches = [os.path.join(start, match) for match in glob.glob(rest, root_dir=start, recursive=True)]
    unwanted = _Unwanted(leave_out, start)
    found: set[str] = set()
    for match in matches:
        if not os.path.isdir(match):
            found.update([match] if is_media(match) else [])
        elif not unwanted.holds(os.path.join(match, "")):
            found.update(filter(is_media, walk(match, unwanted.holds)))
    paths = {Path(name) for name in found if not unwanted.holds(name)}
    return sorted(paths, key=natural_order)


def is_media(path: str | Path) -> bool:
    return is_image(path) or is_video(path)


def natural_order(path: str | Path) -> tuple[list[list[str | int]], str]:
    """A sort key under which 2.jpg comes before 10.jpg, and a folder's files stay together."""
    text = os.fspath(path)
    parts = [_DIGITS.split(part) for part in text.casefold().split(os.sep)]
    return [[int(run) if i % 2 else run for i, run in enumerate(part)] for part in parts], text


def walk(
    folder: str, skip: Callable[[str], bool] = lambda _: False, above: tuple[str, ...] = ()
) -> Iterator[str]:
    """Every file below a folder that is not hidden. Links are followed, except back to a folder above."""
    real = os.path.realpath(folder)
    if real in above:
        return
    if len(above) > MAX_NESTING:
        raise InputError(f"{folder} is over the limit of {MAX_NESTING} nested folders; give a deeper folder")
    try:
        with os.scandir(folder) as listing:
            entries = [entry for entry in listing if not entry.name.startswith(".")]
    except OSError as error:
        raise unreadable(Path(folder), error) from None
    for entry in entries:
        if not (os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()):
            yield entry.path
        elif entry.name != "__MACOSX" and not skip(entry.path + os.sep):
            yield from walk(entry.path, skip, (*above, real))


def _split_glob(pattern: Path) -> tuple[str, str]:
    """The deepest folder that exists as typed, whose brackets are then no wildcards, and the rest."""
    start = next((folder for folder in pattern.parents if os.path.isdir(folder)), Path(pattern.anchor))
    return str(start), str(pattern.relative_to(start))


class _Unwanted:
    """Files and folders to pass over, however their paths are spelled."""

    def __init__(self, paths: Iterable[Path], start: str) -> None:
        self._real_folder = cache(os.path.realpath)  # one look at the disk for each folder, not each file
        self._paths = {self._real(os.fspath(path)) for path in paths}
        self._paths |= {os.path.realpath(path) for path in self._paths}
        # An output folder that is or holds the searched one cannot be left out: nothing would remain.
        real_start = Path(os.path.realpath(start))
        self._paths -= {str(folder) for folder in (real_start, *real_start.parents)}

    def holds(self, path: str) -> bool:
        """Whether a file, or a folder with a trailing separator, is unwanted or inside an unwanted folder."""
        real = self._real(path)
        while real not in self._paths and (parent := os.path.dirname(real)) != real:
            real = parent
        return real in self._paths

    def _real(self, path: str) -> str:
        folder, name = os.path.split(path)
        return os.path.normpath(os.path.join(self._real_folder(folder), name))
