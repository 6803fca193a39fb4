"""From what the user typed to the images and videos that it means."""

import glob
import os
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from pathlib import Path

from facegp.errors import InputError
from facegp.io.images import is_image
from facegp.io.limits import MAX_NESTING, unreadable
from facegp.io.video import is_video

_DIGITS = re.compile(r"([0-9]{1,100})")
_WILDCARD = re.compile(r"[*?\[]")


class LeftOut:
    """Files and folders to pass over, however their paths are spelled. Many searches can share one."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self._real_folder = cache(os.path.realpath)  # one look at the disk for each folder, not each file
        self._paths = {self._real(os.fspath(path)) for path in paths}
        self._paths |= {os.path.realpath(path) for path in self._paths}

    def holds(self, path: str, start: str) -> bool:
        """Whether a file, or a folder with a trailing separator, is left out of a search from `start`.

        An output folder that is or holds `start` does not count, as nothing would remain.
        """
        real, start = self._real(path), os.path.join(self._real_folder(start), "")
        while not start.startswith(os.path.join(real, "")):
            if real in self._paths:
                return True
            if real == (real := os.path.dirname(real)):  # the top of another drive
                break
        return False

    def _real(self, path: str) -> str:
        folder, name = os.path.split(path)
        return os.path.normpath(os.path.join(self._real_folder(folder), name))


def expand(pattern: Path, leave_out: Iterable[Path] | LeftOut = ()) -> list[Path]:
    """The images and videos that a file, folder (at any depth) or glob stands for, in natural order.

    Searches pass over hidden files, and over the files and folders in `leave_out`. A file that is named
    outright always comes back, even if it is missing, so that the attempt to read it is what reports it.
    """
    text = os.path.expanduser(pattern)
    if os.path.isdir(text):
        start, matches = text, [text]
    elif os.path.lexists(text) or not _WILDCARD.search(text):
        return [pattern if text == str(pattern) else Path(text)]  # making a path is slow
    else:
        start, rest = _split_glob(Path(text))
        # Cameras write .JPG where people type .jpg.
        stem, suffix = os.path.splitext(rest)
        if is_media(rest):
            rest = stem + "".join(f"[{letter.lower()}{letter.upper()}]" for letter in suffix)
        matches = [os.path.join(start, match) for match in glob.glob(rest, root_dir=start, recursive=True)]
    left_out = leave_out if isinstance(leave_out, LeftOut) else LeftOut(leave_out)
    is_left_out = partial(left_out.holds, start=start)
    found: set[str] = set()
    for match in matches:
        if not os.path.isdir(match):
            found.update([match] if is_media(match) else [])
        elif not is_left_out(os.path.join(match, "")):
            found.update(filter(is_media, walk(match, is_left_out)))
    paths = {Path(name) for name in found if not is_left_out(name)}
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
