"""tpsDig's `.tps`, from morphometrics. Its y runs up from the bottom of the image."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import TextIO

import numpy as np

from facegp.io.labels.base import SetFormat
from facegp.io.labels.face import Face, make_landmarks
from facegp.io.labels.source import LabelFile
from facegp.io.labels.spool import FaceSet
from facegp.io.labels.syntax import pair_lines, parse_count, parse_pairs

MISSING = -1.0  # in both coordinates
DETAILS = "facegp "  # starts a COMMENT that holds the person and the frame


class Tps(SetFormat):
    name = "tps"
    suffixes = (".tps",)
    layout = "for each image LM=N, N rows of x y, then IMAGE=name"

    def read(self, file: LabelFile) -> Iterator[Face]:
        specimens = _read_specimens(file.lines())
        for specimen in specimens:
            if name := specimen.keys.get("IMAGE"):
                image: Path | None = file.named_image(name)
            elif len(specimens) == 1:
                image = file.own_image()
            else:
                image = file.image_with_stem(specimen.keys.get("ID", ""))
            points = np.concatenate(specimen.blocks)
            # A point off the image is negative too, but not equally in x and y.
            points[(points[:, 0] < 0) & (points[:, 0] == points[:, 1])] = np.nan
            if not (points[:, 1] > 0).any():  # webmorphR negates y and leaves it at that
                points[:, 1] *= -1
            else:
                measured = image
                if file.image and not (image and os.path.exists(image)):  # only the wanted image is needed
                    if image is None or image.stem.casefold() != file.image.stem.casefold():
                        continue
                    measured = file.image
                points[:, 1] = file.size_of(measured)[0] - points[:, 1]
            comment = specimen.keys.get("COMMENT", "")
            details = json.loads(comment.removeprefix(DETAILS)) if comment.startswith(DETAILS + "{") else {}
            ends = np.cumsum([len(block) for block in specimen.blocks]).tolist()
            yield Face(
                make_landmarks(points),
                image,
                person=str(details.get("person", "")),
                frame=int(details.get("frame", 0)),
                lines=tuple(tuple(range(start, end)) for start, end in pairwise(ends)),
            )

    def write(self, faces: FaceSet, file: TextIO, path: Path) -> None:
        pairs = ((picture, face) for picture in faces for face in picture.faces)
        for number, (picture, face) in enumerate(pairs):
            points = face.visible_points()
            points[:, 1] = picture.size()[0] - points[:, 1]
            file.write(f"LM={len(points)}\n{pair_lines(np.nan_to_num(points, nan=MISSING))}")
            file.write(f"IMAGE={' '.join(picture.name_from(path).splitlines())}\nID={number}\n")
            if details := {
                key: value for key, value in (("person", face.person), ("frame", face.frame)) if value
            }:
                file.write(f"COMMENT={DETAILS}{json.dumps(details)}\n")


@dataclass
class _Specimen:
    blocks: list[np.ndarray] = field(default_factory=list)  # the landmarks, then each curve, as [n, 2]
    keys: dict[str, str] = field(default_factory=dict)


def _read_specimens(lines: list[str]) -> list[_Specimen]:
    starts = [number for number, line in enumerate(lines) if "=" in line]
    if starts[:1] != [0]:
        raise ValueError("it does not start with LM=")
    specimens: list[_Specimen] = []
    for start, end in pairwise([*starts, len(lines)]):
        key, _, value = (text.strip() for text in lines[start].partition("="))
        key, rows = key.upper(), lines[start + 1 : end]
        if key == "LM":
            specimens.append(_Specimen())
        elif key == "LM3" or not specimens:
            raise ValueError("its points are 3D" if key == "LM3" else "it does not start with LM=")
        specimen = specimens[-1]
        if key == "LM" or (key == "POINTS" and "OUTLINES" not in specimen.keys):
            count = parse_count(value)
            specimen.blocks.append(parse_pairs(rows, count) if count or rows else np.empty((0, 2)))
        else:
            specimen.keys[key] = value
    return [specimen for specimen in specimens if any(map(len, specimen.blocks))]
