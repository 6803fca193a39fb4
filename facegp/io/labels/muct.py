"""The MUCT database's CSV: `name,tag,x00,y00,...`, in which a hidden point is (0, 0)."""

import re
from collections.abc import Iterator

import numpy as np

from facegp.io.labels.base import Format
from facegp.io.labels.face import Face, make_landmarks
from facegp.io.labels.source import LabelFile
from facegp.io.limits import MAX_SET_BYTES
from facegp.io.tables import Table, find_header

HEIGHT, WIDTH = 640, 480  # of every MUCT image
NAME = re.compile(r"i(?P<mirrored>r?)(?P<person>[0-9]{3})(?P<light>[q-z])(?P<camera>[a-e])-[fm][gn]")


class Muct(Format):
    name = "muct"
    suffixes = (".csv", ".tsv", ".txt")
    layout = "the columns name, tag, x00, y00, x01, y01 and so on"
    names_images = True
    max_bytes = MAX_SET_BYTES

    def recognises(self, head: str) -> bool:
        return find_header(head, _is_header)

    def read(self, file: LabelFile) -> Iterator[Face]:
        with file.open() as stream:
            table = Table(stream, _is_header)
            if not table.columns:
                raise ValueError("it has no header row")
            count = sum(name.startswith("x") for name in table.columns)
            places = table.places(f"{axis}{index:02}" for index in range(count) for axis in "xy")
            rows = [
                (cells[table.columns.index("name")].strip(), values)
                for cells, values in table.numbers(places)
            ]
        # muct76.csv, unlike muct76-opencv.csv, starts at the image's centre with y up.
        centred = bool(rows) and np.mean([(values < 0).mean() for _, values in rows]) > 0.1
        for name, values in rows:
            points = values.reshape(-1, 2)
            points[(points == 0).all(1)] = np.nan
            if centred:
                points = points * (1, -1) + (WIDTH / 2, HEIGHT / 2)
            match = NAME.fullmatch(name)
            yield Face(
                make_landmarks(points), file.image_with_stem(name), person=match["person"] if match else ""
            )


def _is_header(names: list[str]) -> bool:
    return {"name", "x00", "y00"} <= set(names)
