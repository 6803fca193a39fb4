"""dlib's imglab XML. Its points are whole pixels, and dlib orders them by name."""

import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO
from xml.etree.ElementTree import Element
from xml.sax.saxutils import escape

from facegp.io.labels.base import SetFormat
from facegp.io.labels.face import Face, check_count, make_landmarks
from facegp.io.labels.naming import names_from, numbered
from facegp.io.labels.source import LabelFile
from facegp.io.labels.spool import FaceSet
from facegp.io.labels.syntax import read_xml, xml_attributes, xml_text
from facegp.io.tables import parse_number
from facegp.io.targets import natural_order

# A hidden point is left out, so the full lists of parts go in the comment, which imglab keeps on saving.
PART_LISTS = "facegp parts: "


class Imglab(SetFormat):
    name = "imglab"
    suffixes = (".xml",)
    layout = "<dataset><images><image file><box><part name x y>"

    def recognises(self, head: str) -> bool:
        return "<dataset" in head

    def read(self, file: LabelFile) -> Iterator[Face]:
        with open(file.path, "rb") as stream:
            root = read_xml(stream, "dataset", "utf-8")  # dlib declares Latin-1, yet writes names as given
        comment = root.findtext("comment", "").strip()
        declared = json.loads(comment.removeprefix(PART_LISTS)) if comment.startswith(PART_LISTS) else []
        used = {part.attrib["name"] for part in root.iterfind("images/image/box/part")}
        schemes = declared if used <= set().union(*declared) else [_infer_parts(used)]
        names = [names_from(labels) for labels in schemes]
        for image in root.iterfind("images/image"):
            path = file.named_image(image.attrib["file"])
            for box in image.iterfind("box[part]"):
                if box.get("ignore") == "1":
                    continue
                points = _read_parts(box)
                number = _scheme_of(box, points, schemes)
                yield Face(
                    make_landmarks([points.get(label, (math.nan, math.nan)) for label in schemes[number]]),
                    path,
                    names=names[number],
                    person=box.findtext("label", ""),
                    frame=int(image.get("frame", 0)),
                )

    def write(self, faces: FaceSet, file: TextIO, path: Path) -> None:
        schemes = [numbered(face.names, face.landmarks.size) for face in faces.schemes]
        escaped = [[xml_text(label) for label in labels] for labels in schemes]
        file.write('<?xml version="1.0" encoding="UTF-8"?>\n<dataset>\n<name>facegp</name>\n')
        file.write(f"<comment>{escape(PART_LISTS + json.dumps(schemes))}</comment>\n<images>\n")
        for picture in faces:
            file.write(f"  <image {xml_attributes(file=picture.name_from(path), frame=picture.frame)}>\n")
            for face in picture.faces:
                number = faces.scheme_of(face)
                left, top, width, height = map(round, face.bounds())
                box = xml_attributes(
                    top=top,
                    left=left,
                    width=width + 1,
                    height=height + 1,
                    parts=number if len(schemes) > 1 else None,
                )
                file.write(f"    <box {box}>\n")
                if face.person:
                    file.write(f"      <label>{xml_text(face.person)}</label>\n")
                for label, (x, y) in zip(escaped[number], face.visible_points().tolist(), strict=True):
                    if not math.isnan(x):
                        file.write(f'      <part name="{label}" x="{round(x)}" y="{round(y)}"/>\n')
                file.write("    </box>\n")
            file.write("  </image>\n")
        file.write("</images>\n</dataset>\n")


def _read_parts(box: Element) -> dict[str, tuple[float, float]]:
    parts = box.findall("part")
    points = {p.attrib["name"]: (parse_number(p.attrib["x"]), parse_number(p.attrib["y"])) for p in parts}
    if len(points) != len(parts):
        raise ValueError("a box has two parts with one name")
    return points


def _scheme_of(box: Element, points: dict, schemes: list[list[str]]) -> int:
    """The list of parts that the box names, or else the shortest one that has all of its parts."""
    fitting = [number for number, labels in enumerate(schemes) if points.keys() <= set(labels)]
    if not fitting:
        raise ValueError("a box mixes the parts of different markups")
    named = int(box.get("parts", -1))
    return named if named in fitting else min(fitting, key=lambda number: len(schemes[number]))


def _infer_parts(used: set[str]) -> list[str]:
    """Every part in order. A number that is skipped, counting from 0 or 1, is a point hidden throughout."""
    check_count(len(used))
    if not all(name.isdecimal() for name in used):
        return sorted(used, key=natural_order)
    by_number = {int(name): name for name in used}
    if len(by_number) != len(used):
        raise ValueError("its parts are numbered both with and without leading zeros")
    first = min(1, *by_number)
    check_count(max(by_number) + 1 - first)
    return [by_number.get(number, str(number)) for number in range(first, max(by_number) + 1)]
