"""Labels from one format to another."""

import os
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from facegp.errors import InputError
from facegp.geometry.markup import Markup
from facegp.io.labels import (
    FORMATS,
    Face,
    Format,
    LabelFile,
    find_written_format,
    write_faces,
    written_formats,
)
from facegp.io.labels.base import find_format
from facegp.io.labels.reading import detect_format, parse, recognised_format
from facegp.io.targets import natural_order, walk


def convert(
    input: Path,
    output: Path,
    format: str | None = None,
    input_format: str | None = None,
    images: Path | None = None,
    markup: Markup | None = None,
) -> int:
    """Convert a label file, or a folder of them, and return the number of faces.

    `format` is needed where the output's suffix does not settle it. `images` is the folder of the images, if
    they are not beside their labels. No existing file is overwritten, and a failure leaves no output.
    """
    input, output, images = Path(input), Path(output), images and Path(images)
    format = find_written_format(format).name if format else _format_of(output)
    if images is not None and not os.path.isdir(images):
        raise InputError(f"{images} is not a folder; give the one that holds the images")
    reader = find_format(input_format) if input_format else None
    if input.is_dir():
        faces = read_folder(input, reader, images)
    else:
        faces = parse(LabelFile(input, images=images), reader or detect_format(input))
    first = next(faces, None)
    if first is None:
        raise InputError(f"{input} holds no labelled face; check that it is the right one")
    root = images
    if root is None and Path(os.path.abspath(first.subject)).is_relative_to(os.path.abspath(input)):
        root = input  # the labels lie beside their images
    checked = (_checked(face, markup) for face in chain([first], faces))
    return write_faces(checked, output, format, root, markup, overwrite=False)


def _format_of(output: Path) -> str:
    fitting = [name for name in written_formats() if FORMATS[name].suffixes[0] == output.suffix.lower()]
    if len(fitting) != 1:
        choices = ", ".join(fitting or written_formats())
        raise InputError(f"the name {output} does not settle the format; set format= to one of {choices}")
    return fitting[0]


def read_folder(folder: Path, reader: Format | None, images: Path | None) -> Iterator[Face]:
    names = sorted(walk(str(folder)), key=natural_order)
    if reader is None:
        found = {format.name for name in names if (format := recognised_format(Path(name)))}
        if len(found) != 1:
            problem = f"labels in several formats ({', '.join(sorted(found))})" if found else "no label files"
            raise InputError(f"{folder} holds {problem}; check the folder, or set input_format=")
        reader = FORMATS[found.pop()]
    for path in map(Path, names):
        if path.suffix.lower() in reader.suffixes:
            mirrored = images and images / path.parent.relative_to(folder)
            file = LabelFile(path, images=images if reader.names_images else mirrored)
            # Notes share suffixes with labels, but not an image's name. An empty file stands for no face.
            if recognised_format(path) is reader or (file.own_image() and os.path.getsize(path)):
                yield from parse(file, reader)


def _checked(face: Face, markup: Markup | None) -> Face:
    if markup is not None:
        markup.check_size(face.landmarks.size, face.source)
    return face
