"""Writing any number of faces in constant memory."""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Literal, TextIO

from facegp.errors import InputError
from facegp.geometry.markup import Markup
from facegp.io.atomic import replacing, scratch_folder, unwritable
from facegp.io.labels.base import ImageFormat, SetFormat, find_written_format
from facegp.io.labels.face import Face
from facegp.io.labels.naming import label_stem
from facegp.io.labels.spool import FaceSet


def write_faces(
    faces: Iterable[Face],
    destination: Path,
    format: str,
    root: Path | None = None,
    markup: Markup | None = None,
    overwrite: bool = True,
) -> int:
    """Write the faces and return how many there were. A failure leaves no partial output.

    A format with a file for each image mirrors the folders below `root` (by default the deepest folder that
    holds every image) under the folder `destination`; one face may also go straight to a file with the
    format's suffix. Any other format writes the file `destination`, or `<format>.<suffix>` inside it if it is
    a folder or has no suffix. `markup` adds what a format can hold of it: parts, or mirror pairs.
    """
    writer, destination = find_written_format(format), Path(destination)
    is_folder = destination.is_dir() or destination.suffix.lower() not in writer.suffixes
    if isinstance(writer, SetFormat):
        is_folder = destination.is_dir() or not destination.suffix
        destination = destination / f"{writer.name}{writer.suffixes[0]}" if is_folder else destination
        _check_free(destination, overwrite)
    nearest = next(folder for folder in (destination, *destination.absolute().parents) if folder.is_dir())
    try:
        with (
            scratch_folder(nearest, destination) as scratch,
            closing(sqlite3.connect(scratch / "faces")) as spool,
        ):
            face_set = FaceSet(faces, spool, root, markup)
            if isinstance(writer, SetFormat):
                with _create(scratch / "set") as file:
                    writer.write(face_set, file, destination)
                with replacing(destination) as temporary:
                    os.replace(scratch / "set", temporary)
            elif is_folder:
                _write_folder(_files(writer, face_set), destination, scratch, overwrite)
            else:
                _write_file(writer, face_set, destination, overwrite)
    except (OSError, sqlite3.OperationalError) as error:
        raise unwritable(destination, error) from None
    return face_set.count


def _files(writer: ImageFormat, faces: FaceSet) -> Iterator[tuple[Path, str]]:
    """Each file's relative path and text."""
    for name, text in writer.companions(faces):
        yield Path(name), text
    for picture in faces:
        texts = [writer.text(face, picture, faces) for face in picture.faces]
        if writer.holds_several_faces:
            texts = ["".join(texts)]
        for number, text in enumerate(texts, 1):
            stem = label_stem(
                picture.name, picture.stem_is_shared, picture.frame, number if texts[1:] else None
            )
            yield picture.name.with_name(stem + writer.suffixes[0]), text


def _write_folder(
    files: Iterable[tuple[Path, str]], destination: Path, scratch: Path, overwrite: bool
) -> None:
    """Write every file aside first, and only then move them in."""
    staging, folder = scratch / "files", None
    staging.mkdir()
    for name, text in files:
        _check_free(destination / name, overwrite)
        if name.parent != folder:
            folder = name.parent
            (staging / folder).mkdir(parents=True, exist_ok=True)
        try:
            with _create(staging / name, "x") as file:
                file.write(text)
        except FileExistsError:
            raise InputError(
                f"two images would both be labelled in {destination / name}; rename one"
            ) from None
    destination.parent.mkdir(parents=True, exist_ok=True)
    _merge(staging, destination)


def _write_file(writer: ImageFormat, faces: FaceSet, path: Path, overwrite: bool) -> None:
    _check_free(path, overwrite)
    pictures = list(islice(faces, 2))
    if len(pictures) != 1 or (faces.count > 1 and not writer.holds_several_faces):
        raise InputError(f"{path} cannot hold {faces.count} faces; give a folder as the output")
    with replacing(path) as temporary, _create(temporary) as file:
        file.writelines(writer.text(face, pictures[0], faces) for face in pictures[0].faces)


def _merge(source: Path, destination: Path) -> None:
    if not (source.is_dir() and destination.is_dir()):
        os.replace(source, destination)
        return
    with os.scandir(source) as entries:
        for entry in entries:
            _merge(Path(entry), destination / entry.name)
    source.rmdir()  # fails if anything was left behind


def _check_free(path: Path, overwrite: bool) -> None:
    if not overwrite and os.path.lexists(path):
        raise InputError(f"{path} already exists, and labels are never overwritten; choose another output")


def _create(path: Path, mode: Literal["w", "x"] = "w") -> TextIO:
    return open(path, mode, encoding="utf-8", errors="surrogateescape", newline="")
