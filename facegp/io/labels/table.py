"""A plain table with a row for each point: two bare columns, or any with the headings x and y."""

import csv
import math
from itertools import islice
from typing import TextIO

import numpy as np

from facegp.io.labels.base import Format
from facegp.io.labels.face import Face, make_landmarks
from facegp.io.labels.source import LabelFile
from facegp.io.labels.syntax import numbers, parse_pairs
from facegp.io.limits import MAX_POINTS
from facegp.io.tables import SEPARATORS, TITLE_ROWS, Table, find_header

NAME_COLUMNS = ("name", "label", "landmark")
SUMMARY_ROWS = ("total", "sum", "mean", "average", "sd")


class PlainTable(Format):
    name = "table"
    suffixes = (".csv", ".tsv", ".txt")
    layout = "a row for each point: two numbers, or any columns under a header that names x and y"

    def recognises(self, head: str) -> bool:
        return find_header(head, _is_header) or any(map(_is_pair, head.splitlines()[:TITLE_ROWS]))

    def read(self, file: LabelFile) -> list[Face]:
        names: tuple[str, ...] = ()
        with file.open() as stream:
            table = Table(stream, _is_header)
            if table.columns:
                rows = list(islice(table.numbers(table.places("xy")), MAX_POINTS + 1))
                points = np.array([values for _, values in rows])
                if column := next((name for name in NAME_COLUMNS if name in table.columns), None):
                    names = tuple(cells[table.columns.index(column)].strip() for cells, _ in rows)
            else:
                lines = [line for line in file.lines() if line.lower().replace('"', "").split() != ["x", "y"]]
                points = parse_pairs(lines, len(lines))
            if set(table.columns) <= {"x", "y", ""}:
                stream.seek(0)
                _refuse_gaps(stream)
        if summaries := [name for name in names if name.lower() in SUMMARY_ROWS]:
            raise ValueError(f"the row {summaries[0]!r} is a summary, not a point")
        # ImageJ fills its Label column with the image's title.
        return [
            file.face(make_landmarks(points), file.own_image(), names=names if len(set(names)) > 1 else None)
        ]


def _refuse_gaps(stream: TextIO) -> None:
    """Empty cells between points may be a hidden point or a spacer. A wrong guess renumbers the rest."""
    started, gap = False, None
    for number, line in enumerate(stream, 1):
        if line.strip(SEPARATORS + '" \r\n'):
            if gap:
                raise ValueError(
                    f"line {gap} has empty cells: write NaN for a hidden point, or remove the line"
                )
            started |= any(map(str.isdigit, line))
        elif started and line.strip(" \r\n"):
            gap = gap or number


def _is_header(names: list[str]) -> bool:
    return {"x", "y"} <= set(names)


def _is_pair(line: str) -> bool:
    try:
        values = numbers(line)
    except (ValueError, csv.Error):
        return False
    return len(values) == 2 and all(map(math.isfinite, values))
