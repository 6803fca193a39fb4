"""What a label format is, and the register of them."""

from collections.abc import Iterable
from pathlib import Path
from typing import ClassVar, TextIO

from facegp.errors import InputError
from facegp.io.labels.face import Face
from facegp.io.labels.source import LabelFile
from facegp.io.labels.spool import FaceSet, Picture
from facegp.io.limits import MAX_LABEL_BYTES, MAX_SET_BYTES

FORMATS: dict[str, "Format"] = {}


class Format:
    """A format that is read. Defining a subclass with a `name` registers it.

    `read` raises a plain `ValueError` that gives the cause. The caller adds the file's name and `layout`.
    """

    name: ClassVar[str]
    suffixes: ClassVar[tuple[str, ...]]  # in lower case; the first is the one written
    layout: ClassVar[str] = "what its documentation describes"  # completes "it should hold ..."
    names_images: ClassVar[bool] = False  # whether a file lists images, or is named after its one image
    max_bytes: ClassVar[int | None] = MAX_LABEL_BYTES

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            FORMATS[cls.name] = cls()

    def recognises(self, head: str) -> bool:
        """Whether a file that starts with this text is in the format, where formats share a suffix."""
        return True

    def read(self, file: LabelFile) -> Iterable[Face]:
        raise NotImplementedError


class ImageFormat(Format):
    """A format that is written as a folder of files, one for each face."""

    holds_several_faces: ClassVar[bool] = False  # then one file for each image

    def text(self, face: Face, picture: Picture, faces: FaceSet) -> str:
        raise NotImplementedError

    def companions(self, faces: FaceSet) -> Iterable[tuple[str, str]]:
        """The name and text of any file that describes the whole folder."""
        return ()


class SetFormat(Format):
    """A format that is written as one file for all images."""

    names_images = True
    max_bytes: ClassVar[int | None] = MAX_SET_BYTES

    def write(self, faces: FaceSet, file: TextIO, path: Path) -> None:
        """Write to `file`, which is to become `path`."""
        raise NotImplementedError


def find_format(name: str) -> Format:
    if name.lower() not in FORMATS:
        raise InputError(f"there is no label format named {name}; choose from {', '.join(FORMATS)}")
    return FORMATS[name.lower()]


def written_formats() -> list[str]:
    return [name for name, format in FORMATS.items() if isinstance(format, ImageFormat | SetFormat)]


def find_written_format(name: str) -> ImageFormat | SetFormat:
    format = FORMATS.get(name.lower())
    if not isinstance(format, ImageFormat | SetFormat):
        raise InputError(f"facegp does not write {name} labels; choose from {', '.join(written_formats())}")
    return format


def label_suffixes() -> list[str]:
    return sorted({suffix for format in FORMATS.values() for suffix in format.suffixes})
