"""One offline HTML page. Users' text reaches it only as JSON, and the page shows it only as text."""

import base64
import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from urllib.parse import quote

import numpy as np

from facegp.io.saved import DATA
from facegp.io.video import is_video
from facegp.workflows.report.crops import embedded_crops
from facegp.workflows.report.shortlist import BINS, Shortlist

TEMPLATE = DATA / "report.html"
# The work on crops grows with the table, and stays a small share of what the table took.
FEWEST_CROPS, MOST_CROPS, ROWS_PER_CROP = 12, 200, 150
FEWEST_FRAMES, ROWS_PER_FRAME = 75, 40


@dataclass(frozen=True)
class Wording:
    title: str
    measure: str  # what an entry's value is
    table: str  # the file that has every row
    colours: dict[str, tuple[int, int, int]]  # by status, in the order to show them


def write_page(
    path: Path, home: Path, shortlist: Shortlist, wording: Wording, thorough: bool = False
) -> None:
    """Write to `path` a page that will lie in the folder `home`. `thorough` decodes clips to any frame."""
    entries, total = shortlist.worst_first(), shortlist.statuses.total()
    count = MOST_CROPS if thorough else min(MOST_CROPS, FEWEST_CROPS + total // ROWS_PER_CROP)
    files = {image: number for number, image in enumerate(dict.fromkeys(entry.image for entry in entries))}
    folder_url = cache(lambda folder: _url(folder, home))
    data = {
        **vars(wording),
        "counts": shortlist.statuses,
        "top": shortlist.top,
        "histogram": {s: [shortlist.histogram[s, bin] for bin in range(BINS)] for s in wording.colours},
        "files": [
            (image, folder_url(folder) + quote(os.fsencode(name)), is_video(name))
            for image in files
            for folder, name in [os.path.split(image)]
        ],
        "entries": [
            (files[e.image], e.frame, e.time, e.person, e.status, e.value and round(e.value, 4), e.message)
            for e in entries
        ],
        "points": _packed([entry.points for entry in entries]),
        "expected": _packed([entry.expected for entry in entries]),
        "marked": {index: entry.marked for index, entry in enumerate(entries) if entry.marked},
        "crops": embedded_crops(
            entries, count, None if thorough else FEWEST_FRAMES + total // ROWS_PER_FRAME
        ),
    }
    text = json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", r"\u003c")
    path.write_text(TEMPLATE.read_text("utf-8").replace("/*DATA*/", text), "utf-8")


def _packed(shapes: Sequence[np.ndarray | None]) -> tuple[list[int], str]:
    """Each shape's number of points, and all the coordinates as base64 of float32."""
    present = [shape for shape in shapes if shape is not None]
    coordinates = np.concatenate(present, dtype="<f4").tobytes() if present else b""
    return [0 if shape is None else len(shape) for shape in shapes], base64.b64encode(coordinates).decode()


def _url(folder: str, home: Path) -> str:
    """Relative where it can be, so that the page and the images can move together."""
    try:
        return quote(os.fsencode(Path(os.path.relpath(folder or ".", home)).as_posix())) + "/"
    except ValueError:  # on another drive
        return Path(folder).absolute().as_uri() + "/"
