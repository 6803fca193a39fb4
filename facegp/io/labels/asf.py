"""The AAM-API's `.asf`, as in the IMM database. Its points are fractions of the image's size."""

import numpy as np

from facegp.io.labels.base import ImageFormat
from facegp.io.labels.face import Face, chain_edges, check_count, make_landmarks
from facegp.io.labels.source import LabelFile
from facegp.io.labels.spool import FaceSet, Picture
from facegp.io.labels.syntax import numbers, parse_count

CLOSED, OPEN = 0, 4  # a path's type


class Asf(ImageFormat):
    name = "asf"
    suffixes = (".asf",)
    layout = "a count, that many rows of 'path type x y point from to', then the image's name"

    def read(self, file: LabelFile) -> list[Face]:
        first, *lines = file.lines() or [""]
        count = check_count(parse_count(first))
        if not count <= len(lines) <= count + 1:
            raise ValueError(f"it announces {count} points but has {len(lines)} further lines")
        rows = [numbers(line)[:7] for line in lines[:count]]
        if short := [line for line, row in zip(lines, rows, strict=False) if len(row) < 7]:
            raise ValueError(f"the row {short[0][:40]!r} has fewer than seven fields")
        image = file.own_image() or (file.named_image(lines[count]) if lines[count:] else None)
        height, width = file.size_of(image)
        landmarks = make_landmarks(np.array(rows)[:, 2:4] * (width, height))
        edges = [(index, int(row[6])) for index, row in enumerate(rows) if row[6] != index]
        return [file.face(landmarks, image, lines=chain_edges(edges, count), size=(height, width))]

    def text(self, face: Face, picture: Picture, faces: FaceSet) -> str:
        points = (face.placed_points() / picture.size()[::-1]).tolist()
        rows = []
        for number, (run, closed) in enumerate(_paths(face)):
            for i, point in enumerate(run):
                before = run[i - 1] if i > 0 or closed else point
                after = run[(i + 1) % len(run)] if i + 1 < len(run) or closed else point
                x, y = points[point]
                kind = CLOSED if closed else OPEN
                rows.append(f"{number}\t{kind}\t{x:.8f}\t{y:.8f}\t{point}\t{before}\t{after}\n")
        name = " ".join(picture.path.name.splitlines())
        return (
            f"# number of model points\n{len(points)}\n\n"
            f"# <path#> <type> <x rel.> <y rel.> <point#> <connects from> <connects to>\n{''.join(rows)}\n"
            f"# host image\n{name}\n"
        )


def _paths(face: Face) -> list[tuple[list[int], bool]]:
    """Runs of consecutive points that are joined, and whether each is closed. The format draws no more."""
    count, joined = face.landmarks.size, {frozenset(edge) for edge in face.edges}
    breaks = [point for point in range(1, count) if {point - 1, point} not in joined]
    if len(breaks) == count - 1:  # menpo cannot read a file that joins nothing
        breaks = []
    runs = [run.tolist() for run in np.split(np.arange(count), breaks)]
    return [(run, len(run) > 2 and {run[0], run[-1]} in joined) for run in runs]
