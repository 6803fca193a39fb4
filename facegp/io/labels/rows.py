"""facegp's own table, `landmarks.csv`: a row for each image or frame, whatever became of it."""

import math
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from operator import itemgetter
from pathlib import Path
from typing import TextIO

import numpy as np

from facegp.batching import in_batches
from facegp.errors import InputError
from facegp.io.labels.base import SetFormat
from facegp.io.labels.decimals import padded, thousandths
from facegp.io.labels.face import Face, check_count, make_landmarks
from facegp.io.labels.source import LabelFile
from facegp.io.labels.spool import FaceSet
from facegp.io.tables import Table, as_text, find_header, from_text, open_text, parse_number, parse_numbers

COLUMNS = ("image", "frame", "time", "person", "status", "confidence", "yaw", "pitch", "roll", "message")
STATUSES = ("ok", "review", "no_face", "error", "reference")
EXTRAS = ("visibility", "uncertainty", "z")  # further columns for each point, on request
POINTS_AT_ONCE = 2**14
_NEEDS_QUOTES = re.compile(r'[,"\r\n]|^ ')


@dataclass(slots=True)
class Row:
    """None is an empty cell. A point with no place is NaN, which sets it apart from the padding."""

    image: str
    frame: int = 0
    time: float | None = 0.0
    person: str = ""
    status: str = "ok"
    confidence: float | None = None
    yaw: float | None = None
    pitch: float | None = None
    roll: float | None = None
    message: str = ""
    points: np.ndarray | None = None  # [N, 2]
    visibility: np.ndarray | None = None  # [N], from 0 for hidden to 1 for visible
    uncertainty: np.ndarray | None = None  # [N], pixels
    z: np.ndarray | None = None  # [N], pixels

    def face(self, image: Path | None = None) -> Face:
        """The row's points as a face on `image`, by default the row's own."""
        if self.points is None:
            raise ValueError(f"the row of {self.image} has no points")
        visible = True if self.visibility is None else ~(self.visibility < 0.5)
        landmarks = make_landmarks(self.points, visible)
        return Face(landmarks, image or Path(self.image), person=self.person, frame=self.frame)


def header(points: int, extras: Sequence[str] = ()) -> list[str]:
    """The column names for faces of up to `points` points: x0, y0, x1, ..., then z0, z1, ... and the like."""
    if unknown := [extra for extra in extras if extra not in EXTRAS]:
        raise InputError(f"there are no columns named {unknown[0]}; choose from {', '.join(EXTRAS)}")
    coordinates = [f"{axis}{index}" for index in range(points) for axis in "xy"]
    return [*COLUMNS, *coordinates, *(f"{extra}{index}" for extra in extras for index in range(points))]


def write_rows(file: TextIO, rows: Iterable[Row], points: int, extras: Sequence[str] = ()) -> None:
    """Write a table to a file opened with `newline=""`, padding faces with fewer than `points` points.

    A fit is written to a thousandth of a pixel, and a reference to all the digits that it was given.
    """
    file.write(",".join(header(points, extras)) + "\n")
    for some in in_batches(rows, lambda _: points + len(COLUMNS), POINTS_AT_ONCE):
        file.write(_lines(some, points, extras))


def _lines(rows: Sequence[Row], points: int, extras: Sequence[str]) -> str:
    fitted = thousandths([None if row.status == "reference" else row.points for row in rows], 2 * points)
    given = [row.status == "reference" and padded(row.points, 2 * points, ",%.12g") for row in rows]
    columns = [map(_head, rows), [exact or rounded for exact, rounded in zip(given, fitted, strict=True)]]
    for extra in extras:
        values = [getattr(row, extra) for row in rows]
        is_share = extra == "visibility"
        columns.append(
            [padded(v, points, ",%.3g") for v in values] if is_share else thousandths(values, points)
        )
    return "".join("".join(cells) + "\n" for cells in zip(*columns, strict=True))


def _head(row: Row) -> str:
    image = row.image if as_text(row.image) == row.image else f"./{row.image}"  # no formula, and still a path
    time = _cells(",%.6f", (row.time,)).rstrip("0").rstrip(".")
    measures = _cells(",%.4f,%.2f,%.2f,%.2f", (row.confidence, row.yaw, row.pitch, row.roll))
    person, message = _quoted(as_text(row.person)), _quoted(as_text(row.message))
    return f"{_quoted(image)},{row.frame}{time},{person},{row.status}{measures},{message}"


def read_rows(path: Path) -> Iterator[Row]:
    """The table's rows, one at a time. A face's padding is dropped."""
    with open_text(Path(path), errors="surrogateescape") as file:  # file names need not be valid text
        table = Table(file, _is_header)
        if not table.columns:
            raise InputError(f"{path} has no header row; start it with image,x0,y0,x1,y1 and so on")
        try:
            parse = _RowParser(table.columns)
        except ValueError as error:
            raise InputError(f"{path}, line {table.header_line}: {error}; correct the header") from None
        for line, cells in table:
            try:
                row = parse(cells)
            except (ValueError, OverflowError) as error:
                raise InputError(f"{path}, line {line}: {error}; correct or remove the row") from None
            yield row


class Csv(SetFormat):
    name = "csv"
    suffixes = (".csv", ".tsv", ".txt")
    layout = "the columns image, x0, y0, x1, y1 and so on"
    max_bytes = None  # it is read a row at a time

    def recognises(self, head: str) -> bool:
        return find_header(head, _is_header)

    def read(self, file: LabelFile) -> Iterator[Face]:
        """Doubtful fits are no labels, so only `ok` and `reference` rows are read."""
        for row in read_rows(file.path):
            if row.points is not None and row.status in ("ok", "reference"):
                # A run's table keeps paths as they were typed, in the folder where the command ran.
                yield row.face(file.named_image(row.image, fallback=os.path.abspath(row.image)))

    def write(self, faces: FaceSet, file: TextIO, path: Path) -> None:
        points = max((face.landmarks.size for face in faces.schemes), default=1)
        rows = (_as_row(face, picture.path) for picture in faces for face in picture.faces)
        write_rows(file, rows, points, ("visibility",) if faces.has_hidden_points else ())


def _as_row(face: Face, image: Path) -> Row:
    row = Row(str(image), face.frame, None if face.in_video else 0, face.person, "reference")
    row.points, row.visibility = face.placed_points(), face.visible
    return row


def _is_header(names: list[str]) -> bool:
    return {"image", "x0", "y0"} <= set(names)


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _cells(pattern: str, values: Sequence[float | None]) -> str:
    return (pattern % tuple(math.nan if value is None else value for value in values)).replace("nan", "")


class _RowParser:
    """Finds each column once, by its name, so that they may come in any order."""

    def __init__(self, columns: list[str]) -> None:
        self.width = len(columns)
        self.places = {name: place for place, name in enumerate(columns)}
        if repeated := [name for place, name in enumerate(columns) if name and self.places[name] != place]:
            raise ValueError(f"two columns are named {repeated[0]}")
        numbered = [name[1:] for name in columns if re.fullmatch("[xy][0-9]{1,9}", name)]
        count = check_count(max(map(int, numbered)) + 1)
        self.extras = [extra for extra in EXTRAS if f"{extra}0" in self.places]
        names = header(count, self.extras)[len(COLUMNS) :]
        if missing := [name for name in names if name not in self.places]:
            raise ValueError(f"the column {missing[0]} is missing")
        self.count, self.per_point = count, itemgetter(*(self.places[name] for name in names))

    def __call__(self, cells: list[str]) -> Row:
        if len(cells) < self.width or any(cells[self.width :]):
            raise ValueError(f"it has {len(cells)} cells under {self.width} columns")
        text = {name: cells[self.places[name]] if name in self.places else "" for name in COLUMNS}
        frame = parse_number(text["frame"] or "0")
        if not (frame >= 0 and frame.is_integer()):
            raise ValueError(f"{text['frame'][:40]!r} is not a frame number")
        status = text["status"].strip().lower() or "ok"
        if status not in STATUSES:
            raise ValueError(f"the status {status[:40]!r} is not one of {', '.join(STATUSES)}")
        row = Row(
            text["image"],
            int(frame),
            0,
            from_text(text["person"]),
            status,
            message=from_text(text["message"]),
        )
        for name in ("time", "confidence", "yaw", "pitch", "roll"):
            value = parse_number(text[name]) if text[name] else math.nan
            setattr(row, name, None if math.isnan(value) else value)

        per_point = self.per_point(cells)
        values = parse_numbers(per_point)
        points, extras = (
            values[: 2 * self.count].reshape(-1, 2),
            values[2 * self.count :].reshape(-1, self.count),
        )
        if not np.isnan(points).all():
            count = next(
                count for count in range(self.count, 0, -1) if any(per_point[2 * count - 2 : 2 * count])
            )
            row.points = points[:count]
            for name, column in zip(self.extras, extras[:, :count], strict=True):
                setattr(row, name, None if np.isnan(column).all() else column)
        return row
