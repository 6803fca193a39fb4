"""iBUG `.pts`. Its coordinates are 1-based, by MATLAB's custom."""

import re

from facegp.io.labels.base import ImageFormat
from facegp.io.labels.face import Face, make_landmarks
from facegp.io.labels.source import LabelFile
from facegp.io.labels.spool import FaceSet, Picture
from facegp.io.labels.syntax import pair_lines, parse_count, parse_pairs


class Pts(ImageFormat):
    name = "pts"
    suffixes = (".pts",)
    layout = "'version: 1', 'n_points: N', then N rows of x y between { and }"

    def read(self, file: LabelFile) -> list[Face]:
        header, _, rest = "\n".join(file.lines()).partition("{")
        body, closed, tail = rest.partition("}")
        count = re.search(r"n_points\s*:(.*)", header, re.IGNORECASE)
        if not count or not closed:
            raise ValueError("it has no points between braces" if count else "it has no n_points line")
        if "{" in tail:
            raise ValueError("it has a second list of points")
        points = parse_pairs(body.strip().splitlines(), parse_count(count[1]))
        return [file.face(make_landmarks(points - 1), file.own_image())]

    def text(self, face: Face, picture: Picture, faces: FaceSet) -> str:
        return f"version: 1\nn_points: {face.landmarks.size}\n{{\n{pair_lines(face.placed_points() + 1)}}}\n"
