"""A label file that is being read, and the way from it to its images."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import Any, TextIO

from facegp.errors import InputError
from facegp.geometry.landmarks import Landmarks
from facegp.io.labels.face import Face, picture_size
from facegp.io.labels.naming import images_named, split_stem
from facegp.io.tables import open_text, typed_path
from facegp.io.targets import is_media

_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?])|sep=.$")  # but #DIV/0! is a cell, and must not vanish


@dataclass
class LabelFile:
    path: Path
    image: Path | None = None  # the image whose labels are wanted, if the caller knows it
    images: Path | None = None  # the folder in which the file's image names start, if not its own
    _sizes: dict[Path, tuple[int, int]] = field(default_factory=dict, init=False)
    _last_found: tuple[tuple[str, ...], Path] | None = field(default=None, init=False)

    @contextmanager
    def open(self) -> Iterator[TextIO]:
        with open_text(self.path) as file:
            yield file

    def lines(self) -> list[str]:
        """The lines that are neither blank nor `#` comments, stripped."""
        with self.open() as file:
            return [
                text for line in file if (text := line.strip()).strip(',;\t"') and not _COMMENT.match(text)
            ]

    def named_image(self, name: str, original: str = "", fallback: str = "") -> Path:
        """Where the image is that the file calls `name`, or else where that name points.

        `original` is the full path that facegp recorded, and `fallback` is one more place to look.
        """
        names = name, original, fallback
        if not name or "\0" in "".join(names):
            raise ValueError("an image has no valid name")
        if self._last_found is None or self._last_found[0] != names:  # a video's rows all name one file
            found = next(filter(os.path.isfile, self._places(*names)), None)
            self._last_found = names, found or typed_path(name, self.images or self.path.parent)
        return self._last_found[1]

    def _places(self, name: str, original: str, fallback: str) -> Iterator[Path]:
        own = self.path.parent
        if self.images:
            yield typed_path(name, self.images)
        if original:
            yield typed_path(original, own)
        yield typed_path(name, own)
        yield typed_path(name, own / "images")  # as CVAT and COCO exports are laid out
        if self.images or PureWindowsPath(name).drive:  # the images have moved since
            yield (self.images or own) / PureWindowsPath(name).name
        if fallback:
            yield Path(fallback)

    def image_with_stem(self, stem: str) -> Path | None:
        """The image that a name without a suffix stands for. If there is none, the name alone is kept."""
        if not stem:
            return None
        bare = typed_path(stem, self.images or self.path.parent)
        for folder in (bare.parent, bare.parent / "jpg", bare.parent.parent / "jpg"):  # as MUCT is laid out
            if found := images_named(folder, bare.name):
                return found[0]
        return bare

    def own_image(self, *other_folders: Path) -> Path | None:
        """The image that the file is named after, if there is exactly one."""
        if self.image:
            return self.image
        name = split_stem(self.path.stem)[0]
        for folder in (self.images or self.path.parent, *other_folders):
            found = images_named(folder, name)
            if len(found) > 1:  # a.png.pts leaves a.pts to a.jpg
                found = [image for image in found if not os.path.exists(f"{image}{self.path.suffix}")]
            if found:
                return found[0] if len(found) == 1 else None
        return (self.images or self.path.parent) / name if is_media(name) else None

    def size_of(self, image: Path | None) -> tuple[int, int]:
        """(height, width), for a format whose coordinates mean nothing without it."""
        if image is None or not os.path.isfile(image):
            raise InputError(
                f"{self.path} gives its points relative to the size of {image or 'its image'}, "
                "which was not found; put the image beside it, or give the folder of images"
            )
        if image not in self._sizes:
            self._sizes[image] = picture_size(image)
        return self._sizes[image]

    def face(self, landmarks: Landmarks, image: Path | None, **extras: Any) -> Face:
        """A face of a file that is named after one image or frame."""
        return Face(landmarks, image, frame=split_stem(self.path.stem)[1], **extras)
