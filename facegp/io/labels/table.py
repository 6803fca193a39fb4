"""A plain table with a row for each point: two bare columns, or any with the headings x and y."""

from itertools import islice

import numpy as np

from facegp.io.labels.base import Format
from facegp.io.labels.face import Face, check_count, make_landmarks
from facegp.io.labels.source import LabelFile
from facegp.io.labels.syntax import numbers, parse_pairs
from facegp.io.limits import MAX_POINTS
from facegp.io.tables import TITLE_ROWS, Table, find_header

NAME_COLUMNS = ("name", "label", "landmark")


class PlainTable(Format):
    name = "table"
    suffixes = (".csv", ".tsv", ".txt")
    layout = "a row for each point: two numbers, or any columns under a header that names x and y"

    def recognises(self, head: str) -> bool:
        return find_header(head, _is_header) or any(map(_is_pair, head.splitlines()[:TITLE_ROWS]))

    def read(self, file: LabelFile) -> list[Face]:
        with file.open() as stream:
            table = Table(stream, _is_header)
            if not table.columns:
                return [file.face(make_landmarks(_bare_points(file)), file.own_image())]
            rows = list(islice(table.numbers(table.places("xy")), MAX_POINTS + 1))
        landmarks = make_landmarks([values for _, values in rows])
        column = next((table.columns.index(name) for name in NAME_COLUMNS if name in table.columns), None)
        names = None if column is None else tuple(cells[column].strip() for cells, _ in rows)
        # ImageJ fills its Label column with the image's title.
        return [
            file.face(landmarks, file.own_image(), names=names if names and len(set(names)) > 1 else None)
        ]


def _bare_points(file: LabelFile) -> np.ndarray:
    lines = file.lines()
    if lines and lines[0].lower().replace('"', "").split() == ["x", "y"]:
        del lines[0]
    return parse_pairs(lines, check_count(len(lines)))


def _is_header(names: list[str]) -> bool:
    return {"x", "y"} <= set(names)


def _is_pair(line: str) -> bool:
    try:
        return int(np.isfinite(numbers(line)).sum()) == 2
    except ValueError:
        return False
