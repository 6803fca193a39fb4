"""The table that lists people, their images and their labels."""

import difflib
import math
import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

from facegp.errors import InputError
from facegp.io.limits import MAX_SET_BYTES
from facegp.io.tables import Table, from_text, open_text, parse_number, typed_path

Box = tuple[float, float, float, float]  # left, top, right, bottom

COLUMNS = ("person", "image", "landmarks", "view", "take", "box")
_CONTROL = re.compile("[\0\r\n]")


@dataclass(frozen=True, slots=True)
class Entry:
    person: str
    image: Path | None
    landmarks: Path | None
    view: str = ""
    take: str = ""
    box: Box | None = None  # where the face is, in pixels
    line: int = 0  # in the manifest, from 1
    typed_image: str = ""  # the cell as it was written


def read_manifest(path: Path) -> list[Entry]:
    """The manifest's rows. Relative paths start at its folder; whether they exist is not checked."""
    path = Path(path)
    with open_text(path, MAX_SET_BYTES) as file:
        table = Table(file, lambda names: "person" in names and ("image" in names or "landmarks" in names))
        _check_header(path, table.columns)
        width = len(table.columns)
        places = [table.columns.index(name) if name in table.columns else None for name in COLUMNS]
        folder, entries = path.parent, []
        for line, cells in table:
            try:
                if any(map(str.strip, cells[width:])):
                    raise ValueError(
                        f"it has {len(cells)} cells under {width} columns; "
                        f"put double quotes around a cell that holds {table.separator!r}"
                    )
                cells += [""] * (width - len(cells))
                entries.append(
                    _entry([cells[i].strip() if i is not None else "" for i in places], folder, line)
                )
            except ValueError as error:
                raise InputError(f"{path}, line {line}: {error}") from None
    if not entries:
        raise InputError(f"{path} has no rows under its header; add one for each image")
    return entries


def _check_header(path: Path, columns: list[str]) -> None:
    if not columns:
        raise InputError(f"{path} has no header row; start it with person,image,landmarks,view")
    for name in COLUMNS:
        if columns.count(name) > 1:
            raise InputError(f"{path} has two columns named {name}; remove or rename one")
    # Other columns are the user's own, unless one is so near to a missing column that it is surely a slip.
    for name in set(COLUMNS) - set(columns):
        if slips := difflib.get_close_matches(name, columns, 1, cutoff=0.85):
            raise InputError(f"{path} has a column named {slips[0]} but none named {name}; rename it")


def _entry(cells: list[str], folder: Path, line: int) -> Entry:
    person, image, landmarks, view, take, box = cells
    if _CONTROL.search("".join(cells)):
        raise ValueError("a cell holds a line break or control character; look above for an unclosed quote")
    if not person:
        raise ValueError("the person is empty; name the person on every row")
    if not image and not landmarks:
        raise ValueError("it has neither an image nor landmarks; give one, or remove the row")
    return Entry(
        person=unicodedata.normalize("NFC", from_text(person)),  # one é, however it was typed
        image=typed_path(image, folder) if image else None,
        landmarks=typed_path(landmarks, folder) if landmarks else None,
        view=view.lower(),
        take=take,
        box=_box(box) if box else None,
        line=line,
        typed_image=image,
    )


def _box(cell: str) -> Box:
    text = cell.strip("[]()")
    words = [word.strip(",;") for word in text.split()]
    try:
        left, top, right, bottom = map(parse_number, words if len(words) == 4 else re.split("[,;]", text))
    except ValueError:
        raise ValueError(f"the box {cell!r} is not four numbers; write 'left top right bottom'") from None
    if not (-math.inf < left < right < math.inf and -math.inf < top < bottom < math.inf):
        raise ValueError(f"the box {cell!r} is empty; write 'left top right bottom', not a width and height")
    return left, top, right, bottom
