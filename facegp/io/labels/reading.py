"""Reading a label file in any format."""

import csv
import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from facegp.errors import InputError
from facegp.io.labels.base import FORMATS, Format, find_format, label_suffixes
from facegp.io.labels.face import Face
from facegp.io.labels.naming import files_with_stem
from facegp.io.labels.source import LabelFile
from facegp.io.limits import check_file, unreadable
from facegp.io.tables import open_text

HEAD = 2**16  # bytes that a format is recognised by
MAX_FRAME = 2**31


def read_faces(path: Path, format: str | None = None, images: Path | None = None) -> list[Face]:
    """Every face in a label file. `images` is the folder of its images, if they are not beside it."""
    path, images = Path(path), images and Path(images)
    return list(parse(LabelFile(path, images=images), find_format(format) if format else detect_format(path)))


def parse(file: LabelFile, format: Format) -> Iterator[Face]:
    """The file's faces. Whatever is wrong with it becomes one message with the cause and the remedy."""
    check_file(file.path, format.max_bytes)
    try:
        for face in format.read(file):
            if not 0 <= face.frame < MAX_FRAME:
                raise ValueError(f"{face.frame} is not a frame number")
            yield replace(face, source=file.path)
    except InputError:
        raise
    except OSError as error:
        raise unreadable(file.path, error) from None
    except (
        ValueError,
        SyntaxError,
        csv.Error,
        LookupError,
        TypeError,
        AttributeError,
        OverflowError,
        RecursionError,
    ) as error:
        if isinstance(error, KeyError):
            cause = f"it lacks {error}"
        elif isinstance(error, ValueError | SyntaxError):
            cause = str(error)
        else:
            cause = f"a value is not of the expected kind: {error}"
        raise InputError(
            f"{file.path} is not a valid {format.name} file ({cause[:200]}); it should hold {format.layout}"
        ) from None


def detect_format(path: Path) -> Format:
    """By the suffix, and where formats share it, by how the file starts."""
    check_file(path)
    candidates = _with_suffix(path)
    if not candidates:
        raise InputError(f"{path} is not named as a label file; use one of {', '.join(label_suffixes())}")
    if len(candidates) == 1:
        return candidates[0]
    if format := recognised_format(path):
        return format
    with open_text(path) as file:  # if it is not even text, that is the thing to say
        file.read(HEAD)
    layouts = "; or ".join(f"{format.layout} ({format.name})" for format in candidates)
    raise InputError(f"{path} is in no label format that facegp knows; it should hold {layouts}")


def recognised_format(path: Path) -> Format | None:
    """The format of a file that looks like labels, and None for any other."""
    candidates = _with_suffix(path)
    if not candidates or not os.path.isfile(path):
        return None
    try:
        with open(path, "rb") as file:
            head = file.read(HEAD).decode("utf-8-sig", errors="replace")
    except OSError as error:
        raise unreadable(path, error) from None
    return next((format for format in candidates if format.recognises(head)), None)


def labels_beside(image: Path) -> Path:
    """The label file beside a photo, with its whole name (me.jpg.pts) or else its stem (me.pts)."""
    image = Path(image)
    found = _beside(image)
    if not found:
        raise InputError(
            f"{image} has no label file beside it; add {image.stem}.pts or the like, or set landmarks="
        )
    if len(found) > 1:
        names = ", ".join(path.name for path in found)
        raise InputError(f"{image} has several label files beside it ({names}); choose one with landmarks=")
    return found[0]


def has_labels_beside(image: Path) -> bool:
    return bool(_beside(Path(image)))


def _beside(image: Path) -> list[Path]:
    check_file(image)
    named, stemmed = (
        [path for path in files_with_stem(image.parent, stem) if _with_suffix(path)]
        for stem in (image.name, image.stem)
    )
    # Notes and photo libraries' sidecars share suffixes with labels.
    return list(filter(recognised_format, named)) or list(filter(recognised_format, stemmed)) or stemmed


def _with_suffix(path: Path) -> list[Format]:
    """The plain table comes last, as it asks the least of a file."""
    formats = [format for format in FORMATS.values() if path.suffix.lower() in format.suffixes]
    return sorted(formats, key=lambda format: format.name == "table")
