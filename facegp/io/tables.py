"""Text and tables, as people and spreadsheets save them."""

import csv
import io
import itertools
import math
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import numpy as np

from facegp.errors import InputError
from facegp.io.limits import check_file, unreadable

SEPARATORS = ",;\t|"
TITLE_ROWS = 20  # how far down a header is looked for
MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "none")
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


@contextmanager
def open_text(path: Path, max_bytes: int | None = None, errors: str = "strict") -> Iterator[TextIO]:
    check_file(path, max_bytes)
    try:
        with open(path, encoding="utf-8-sig", errors=errors, newline="") as file:
            yield file
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8 (in Excel, 'CSV UTF-8')") from None
    except csv.Error as error:
        raise InputError(f"{path} is not a valid table ({error}); check its quotation marks") from None
    except OSError as error:
        raise unreadable(path, error) from None


class Table:
    """The rows under the first line that `is_header` accepts, split at the separator that makes it one.

    `columns` is empty if there is no such line. Column names are in lower case unless `keep_case` is set.
    """

    def __init__(self, file: TextIO, is_header: Callable[[list[str]], bool], keep_case: bool = False) -> None:
        self.file = file
        self.columns: list[str] = []
        for self.header_line, line in enumerate(itertools.islice(file, TITLE_ROWS), 1):
            for self.separator in SEPARATORS:
                cells = next(csv.reader([line], delimiter=self.separator, skipinitialspace=True), [])
                names = [cell.strip() if keep_case else cell.strip().lower() for cell in cells]
                if is_header(names):
                    self.columns, self._header = names, cells
                    return

    def __iter__(self) -> Iterator[tuple[int, list[str]]]:
        """Each row that is not blank, with its line number. A short row is left short."""
        reader = csv.reader(self.file, delimiter=self.separator, skipinitialspace=True)
        for cells in reader:
            if any(map(str.strip, cells)) and cells != self._header:  # joined files repeat the header
                yield self.header_line + reader.line_num, cells

    def places(self, names: Iterable[str]) -> list[int]:
        """Where the named columns are."""
        counts, wanted = Counter(self.columns), list(names)
        if wrong := [name for name in wanted if counts[name] != 1]:
            raise ValueError(f"it has {counts[wrong[0]]} columns named {wrong[0]}")
        place = {name: index for index, name in enumerate(self.columns)}
        return [place[name] for name in wanted]

    def numbers(self, places: list[int]) -> Iterator[tuple[list[str], np.ndarray]]:
        """Each row's cells, and the numbers in those places. A row of the wrong length is refused."""
        width = len(self.columns)
        named = max(place for place, name in enumerate(self.columns, 1) if name)
        for line, cells in self:
            try:
                if len(cells) < named or any(map(str.strip, cells[width:])):
                    raise ValueError(f"it has {len(cells)} cells under {width} columns")
                values = parse_numbers([cells[place] for place in places])
            except ValueError as error:
                raise ValueError(f"line {line}: {error}") from None
            yield cells, values


def find_header(head: str, is_header: Callable[[list[str]], bool], keep_case: bool = False) -> bool:
    """Whether the start of a file has such a header."""
    try:
        return bool(Table(io.StringIO(head, newline=""), is_header, keep_case).columns)
    except csv.Error:
        return False


def parse_number(cell: str) -> float:
    """A number with a decimal point or comma; NaN if it is missing.

    Coordinates are too small for thousands separators to be usual, so a lone comma is a decimal mark.
    """
    try:
        return float(cell)
    except ValueError:
        text = cell.strip()
    if text.lower() in MISSING:
        return math.nan
    try:
        return float(text.replace(",", ".").replace("−", "-"))
    except ValueError:
        raise ValueError(f"{text[:40]!r} is not a number") from None


def parse_numbers(cells: Sequence[str]) -> np.ndarray:
    try:
        return np.array(cells, float)
    except ValueError:
        return np.array([parse_number(cell) if cell else math.nan for cell in cells])


def as_text(value: str) -> str:
    """A cell that a spreadsheet will show, not run as a formula. `from_text` undoes it."""
    return f"'{value}" if _FORMULA.match(value) else value


def from_text(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def typed_path(text: str, folder: Path) -> Path:
    """A path out of a file, which may come from Windows. A relative one starts at `folder`."""
    text = text if text.startswith("/") else text.replace("\\", "/")
    return folder / (os.path.expanduser(text) if text.startswith("~/") else text)
