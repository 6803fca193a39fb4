"""OpenFace's CSV: every x, then every y. Its capital X and Y are 3D, and its frames count from 1."""

import math
import re
from collections.abc import Iterator

from facegp.io.labels.base import Format
from facegp.io.labels.face import Face, make_landmarks
from facegp.io.labels.source import LabelFile
from facegp.io.limits import MAX_SET_BYTES
from facegp.io.tables import Table, find_header


class OpenFace(Format):
    name = "openface"
    suffixes = (".csv", ".tsv", ".txt")
    layout = "the columns x_0, x_1, ... and y_0, y_1, ..., in lower case"
    max_bytes = MAX_SET_BYTES

    def recognises(self, head: str) -> bool:
        return find_header(head, _is_header, keep_case=True)

    def read(self, file: LabelFile) -> Iterator[Face]:
        image = file.own_image(file.path.absolute().parent.parent)  # OpenFace writes into processed/
        with file.open() as stream:
            table = Table(stream, _is_header, keep_case=True)
            if not table.columns:
                raise ValueError("it has no header row")
            count = sum(bool(re.fullmatch("x_[0-9]+", name)) for name in table.columns)
            details = [name for name in ("frame", "success") if name in table.columns]
            places = table.places([*(f"{axis}_{index}" for axis in "xy" for index in range(count)), *details])
            for _, values in table.numbers(places):
                detail = dict(zip(details, values[2 * count :], strict=True))
                if not all(map(math.isfinite, detail.values())):
                    raise ValueError(f"a row has no {' or '.join(details)}")
                if detail.get("success") != 0:  # a failed frame still has numbers
                    landmarks = make_landmarks(values[: 2 * count].reshape(2, -1).T)
                    yield Face(landmarks, image, frame=max(int(detail.get("frame", 1)) - 1, 0))


def _is_header(names: list[str]) -> bool:
    return {"x_0", "y_0"} <= set(names)
