"""The WFLW dataset's lists: for each face 98 points, a box, six flags and the image's name."""

from collections.abc import Iterator

from facegp.io.images import is_image
from facegp.io.labels.base import Format
from facegp.io.labels.face import Face, make_landmarks
from facegp.io.labels.source import LabelFile
from facegp.io.limits import MAX_SET_BYTES
from facegp.io.tables import parse_numbers

COORDINATES = 196
NUMBERS = COORDINATES + 4 + 6


class Wflw(Format):
    name = "wflw"
    suffixes = (".txt",)
    layout = "rows of 196 coordinates, a box, six flags and the image's name"
    names_images = True
    max_bytes = MAX_SET_BYTES

    def recognises(self, head: str) -> bool:
        words = head.strip().partition("\n")[0].split()
        return len(words) > NUMBERS and is_image(words[-1])

    def read(self, file: LabelFile) -> Iterator[Face]:
        # As published, the lists are two folders below the one that holds WFLW_images.
        published = file.path.absolute().parent.parent.parent / "WFLW_images"
        for number, line in enumerate(file.lines(), 1):
            *values, name = line.split(maxsplit=NUMBERS)
            if len(values) != NUMBERS:
                raise ValueError(f"row {number} has {len(values) + 1} fields, not {NUMBERS + 1}")
            points = parse_numbers(values)[:COORDINATES].reshape(-1, 2)
            yield Face(make_landmarks(points), file.named_image(name, fallback=str(published / name)))
