"""Faces set aside on disk, so that a writer can know the whole set while it holds one image at a time."""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

import numpy as np
import torch

from facegp.errors import InputError
from facegp.geometry.landmarks import Landmarks
from facegp.geometry.markup import Markup
from facegp.io.labels.face import Face, picture_size

OUTSIDE = "_outside"  # the folder that mirrors images which are not below the root


@dataclass(frozen=True)
class Picture:
    """An image or a video frame, with every face in it."""

    path: Path  # absolute
    name: Path  # relative to the root
    frame: int | None  # None for a still
    faces: list[Face]
    stem_is_shared: bool  # with another image in its folder
    known_size: tuple[int, int] | None

    def size(self) -> tuple[int, int]:
        """(height, width), for a format that cannot do without it."""
        return self.known_size or picture_size(self.path)

    def size_if_known(self) -> tuple[int, int] | None:
        try:
            return self.size()
        except InputError:
            return None

    def name_from(self, label_file: Path) -> str:
        """Relative if the image is below the label file's folder, so that they can move together."""
        folder = Path(os.path.abspath(label_file)).parent
        return (self.path.relative_to(folder) if self.path.is_relative_to(folder) else self.path).as_posix()


class FaceSet:
    """Faces grouped by picture, in order of first appearance. It can be iterated any number of times."""

    def __init__(
        self, faces: Iterable[Face], database: sqlite3.Connection, root: Path | None, markup: Markup | None
    ) -> None:
        self.markup = markup
        self.schemes: list[Face] = []  # the first face of each distinct set of points, names and lines
        self.count = 0
        self.has_hidden_points = False
        self._markup_parts = (
            tuple((name, tuple(part)) for name, part in markup.parts.items()) if markup else ()
        )
        self._scheme_numbers: dict[tuple, int] = {}
        self._common_folder: str | None = None
        self._video_sizes: dict[Path, tuple[int, int] | None] = {}
        self._database = database
        database.executescript(
            """
            PRAGMA journal_mode = OFF;
            PRAGMA synchronous = OFF;
            CREATE TABLE face (path, stem, frame, scheme, details, points, visible);
            CREATE INDEX by_picture ON face (path, frame);
            CREATE INDEX by_stem ON face (stem, path);
            """
        )
        database.executemany("INSERT INTO face VALUES (?, ?, ?, ?, ?, ?, ?)", map(self._pack, faces))
        self.root = Path(os.path.abspath(root or self._common_folder or "."))

    def scheme_of(self, face: Face) -> int:
        """The face's place in `schemes`."""
        key = (face.landmarks.size, face.names, face.lines, face.closed_lines, face.parts)
        number = self._scheme_numbers.setdefault(key, len(self.schemes))
        if number == len(self.schemes):
            self.schemes.append(face)
        return number

    def is_one_video(self) -> bool:
        query = "SELECT (SELECT MIN(path) FROM face) = (SELECT MAX(path) FROM face)"
        return self.count > 0 and self.schemes[0].in_video and self._database.execute(query).fetchone()[0]

    def __iter__(self) -> Iterator[Picture]:
        # Every step runs on an index, so nothing is sorted in memory.
        rows = self._database.execute(
            """
            SELECT first.path, first.frame,
                (SELECT MIN(path) FROM face WHERE stem = first.stem)
                    != (SELECT MAX(path) FROM face WHERE stem = first.stem),
                face.scheme, face.details, face.points, face.visible
            FROM face AS first CROSS JOIN face ON face.path = first.path AND face.frame = first.frame
            WHERE first.rowid = (SELECT MIN(rowid) FROM face WHERE path = first.path AND frame = first.frame)
            ORDER BY first.rowid
            """
        )
        for (encoded, frame, shared), group in groupby(rows, lambda row: row[:3]):
            path = Path(os.fsdecode(encoded))
            faces = [self._unpack(path, frame, *row[3:]) for row in group]
            first = faces[0]
            size = first.size or (self._video_size(path) if first.in_video else None)
            yield Picture(
                path, self._name(path), frame if frame or first.in_video else None, faces, bool(shared), size
            )

    def _pack(self, face: Face) -> tuple:
        path = os.path.abspath(face.subject)
        folder = os.path.dirname(path)
        if folder != self._common_folder:
            self._common_folder = os.path.commonpath([folder, self._common_folder or folder])
        points, visible = face.landmarks.points.numpy(force=True).astype(float), face.visible
        self.has_hidden_points |= not visible.all()
        self.count += 1
        stem = os.path.splitext(path)[0].casefold()  # some disks take A.pts and a.pts for one file
        details = json.dumps([face.person, face.size])
        if self.markup and self.markup.size == len(points) and not face.parts:
            face = replace(face, parts=self._markup_parts)
        scheme = self.scheme_of(face)
        return (
            os.fsencode(path),
            os.fsencode(stem),
            int(face.frame),
            scheme,
            details,
            points.tobytes(),
            visible.tobytes(),
        )

    def _unpack(
        self, path: Path, frame: int, number: int, details: str, points: bytes, visible: bytes
    ) -> Face:
        person, size = json.loads(details)
        landmarks = Landmarks(
            torch.from_numpy(np.frombuffer(points).reshape(-1, 2).copy()),
            torch.from_numpy(np.frombuffer(visible, bool).copy()),
        )
        own = {"image": path, "person": person, "frame": frame, "size": size and tuple(size), "source": None}
        return replace(self.schemes[number], landmarks=landmarks, **own)

    def _name(self, path: Path) -> Path:
        try:
            return path.relative_to(self.root)
        except ValueError:
            return Path(OUTSIDE, *path.parts[1:])

    def _video_size(self, path: Path) -> tuple[int, int] | None:
        if path not in self._video_sizes:
            try:
                self._video_sizes[path] = picture_size(path)
            except InputError:
                self._video_sizes[path] = None
        return self._video_sizes[path]
