"""CVAT's XML 1.1, for images and for video, bare or zipped. A face is a skeleton, or a list of points."""

import math
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import filterfalse
from pathlib import Path
from typing import TextIO
from xml.etree.ElementTree import Element

import numpy as np

from facegp.io.labels.base import SetFormat
from facegp.io.labels.face import Face, check_count, make_landmarks
from facegp.io.labels.naming import distinct_labels, in_number_order, names_from
from facegp.io.labels.source import LabelFile
from facegp.io.labels.spool import FaceSet, Picture
from facegp.io.labels.syntax import read_xml, rounded, xml_attributes, xml_text
from facegp.io.limits import MAX_SET_BYTES

LOOSE = "\0"  # in place of a skeleton's label, for the points that are in none


class Cvat(SetFormat):
    name = "cvat"
    suffixes = (".xml", ".zip")
    layout = "CVAT 1.1 <annotations> with <skeleton> or <points> shapes under <image> or <track>"

    def recognises(self, head: str) -> bool:
        return "<annotations" in head or (head.startswith("PK") and ".xml" in head)

    def read(self, file: LabelFile) -> Iterator[Face]:
        root = _read_root(file.path)
        schemes, video = _read_schemes(root), root.findtext("meta//source", "")
        for image in root.iterfind("image"):
            name, frame = image.attrib["name"], int(image.get("frame", 0))
            if "frame" in image.attrib:  # facegp wrote it from a video, whose frames are not files
                path = file.named_image(image.attrib["path"])
            elif video and name.startswith("frame_"):
                path, frame = file.named_image(video), int(image.attrib["id"])
            else:
                path = file.named_image(name, image.get("path", ""))
            size = int(image.get("height", 0)), int(image.get("width", 0))
            for face in _read_image(image, schemes):
                yield replace(face, image=path, frame=frame, size=size if min(size) > 0 else None)
        for track in root.iterfind("track"):
            clip = file.named_image(video) if video else file.own_image()
            for shape in _shapes(track):
                for face in _read_shape(shape, schemes.get(track.get("label", ""), [])):
                    yield replace(face, image=clip, frame=int(shape.attrib["frame"]))

    def write(self, faces: FaceSet, file: TextIO, path: Path) -> None:
        schemes = [distinct_labels(face.names, face.landmarks.size) for face in faces.schemes]
        file.write('<?xml version="1.0" encoding="utf-8"?>\n<annotations>\n  <version>1.1</version>\n')
        file.write("  <meta><task>\n    <name>facegp</name>\n    <mode>annotation</mode>\n    <labels>\n")
        for number, face in enumerate(faces.schemes):
            file.write(_declaration(_skeleton_label(number), schemes[number], face))
        file.write("    </labels>\n  </task></meta>\n")
        escaped = [[xml_text(label) for label in labels] for labels in schemes]
        one_video = faces.is_one_video()
        for index, picture in enumerate(faces):
            file.write(f"  <image {_image_attributes(picture, index, one_video)}>\n")
            for face in picture.faces:
                number = faces.scheme_of(face)
                file.write(_skeleton(_skeleton_label(number), escaped[number], face))
            file.write("  </image>\n")
        file.write("</annotations>\n")


def _read_root(path: Path) -> Element:
    if path.suffix.lower() != ".zip":
        with open(path, "rb") as stream:
            return read_xml(stream, "annotations")
    try:
        with zipfile.ZipFile(path) as archive:
            members = [
                member for member in archive.infolist() if Path(member.filename).name == "annotations.xml"
            ]
            if len(members) != 1:
                raise ValueError(f"it holds {len(members)} files named annotations.xml, not one")
            if members[0].file_size > MAX_SET_BYTES:
                raise ValueError(f"unpacked, it is over the limit of {MAX_SET_BYTES // 2**20:,} MiB")
            with archive.open(members[0]) as member:
                return read_xml(member, "annotations")
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise ValueError(f"it cannot be unzipped: {error}") from None


def _read_schemes(root: Element) -> dict[str, list[str]]:
    """Each skeleton's point labels, in the order in which they are declared, or else first used."""
    uses = [
        (holder.get("label", ""), point.attrib["label"])
        for holder in (*root.iterfind("image/skeleton"), *root.iterfind("track"))
        for point in holder.iterfind(".//points[@label]")
    ]
    loose = [point.get("label", "") for point in root.iterfind("image/points") if _is_loose(point)]
    used = set(loose)
    declared = [
        (label.findtext("parent") or LOOSE, label.findtext("name", ""))
        for label in root.iterfind("meta//labels/label")
        if label.findtext("parent") or label.findtext("name") in used
    ]
    schemes = defaultdict(list)
    for skeleton, label in dict.fromkeys([*declared, *uses, *((LOOSE, label) for label in loose)]):
        schemes[skeleton].append(label)
    return {skeleton: in_number_order(labels) for skeleton, labels in schemes.items()}


def _shapes(holder: Element) -> list[Element]:
    return [shape for shape in holder if shape.tag in ("skeleton", "points") and shape.get("outside") != "1"]


def _is_loose(shape: Element) -> bool:
    """Whether it is a lone point, as when each landmark is placed under a label of its own."""
    return shape.tag == "points" and ";" not in shape.attrib["points"].strip("; ")


def _read_image(image: Element, schemes: dict[str, list[str]]) -> Iterator[Face]:
    shapes = _shapes(image)
    for shape in filterfalse(_is_loose, shapes):
        yield from _read_shape(shape, schemes.get(shape.get("label", ""), []))
    if loose := list(filter(_is_loose, shapes)):
        yield _match_points(loose, schemes[LOOSE])


def _read_shape(shape: Element, labels: list[str]) -> Iterator[Face]:
    person = shape.findtext("attribute[@name='person']", "")
    if shape.tag == "points":
        pairs = shape.attrib["points"].strip("; ").split(";")
        yield Face(make_landmarks(list(map(_read_point, pairs))), person=person)
    elif present := _shapes(shape):
        yield replace(_match_points(present, labels), person=person)


def _match_points(points: list[Element], labels: list[str]) -> Face:
    """By label, since CVAT exports a skeleton's points in any order."""
    check_count(len(labels))
    by_label = {point.attrib["label"]: point for point in points}
    if len(by_label) != len(points):
        raise ValueError("two points of one face have the same label")
    elements = [by_label.get(label) for label in labels]
    places = [(math.nan, math.nan) if e is None else _read_point(e.attrib["points"]) for e in elements]
    visible = [e is not None and e.get("occluded") != "1" for e in elements]
    return Face(make_landmarks(places, visible), names=names_from(labels))


def _read_point(text: str) -> tuple[float, float]:
    if text.count(",") != 1:
        raise ValueError(f"{text[:40]!r} is not a point x,y")
    x, y = text.strip("; ").split(",")
    return float(x), float(y)


def _skeleton_label(number: int) -> str:
    return f"face{number + 1}" if number else "face"


def _image_attributes(picture: Picture, index: int, one_video: bool) -> str:
    """CVAT matches an image by its name, and calls a video's frames frame_000000 and so on."""
    name = picture.name.as_posix()
    if picture.frame is not None:
        name = ("" if one_video else f"{name}/") + f"frame_{picture.frame:06}"
    height, width = picture.size_if_known() or (0, 0)
    number = picture.frame if one_video else index
    return xml_attributes(
        id=number, name=name, width=width, height=height, path=picture.path, frame=picture.frame
    )


def _declaration(skeleton: str, labels: list[str], face: Face) -> str:
    """The skeleton's label and its points' labels. CVAT keeps the template as a drawing 100 units wide."""
    left, top, width, height = face.bounds()
    places = rounded(np.nan_to_num(5 + 90 * (face.placed_points() - (left, top)) / max(width, height, 1)), 2)
    drawing = [
        f'<line x1="{places[a][0]}" y1="{places[a][1]}" x2="{places[b][0]}" y2="{places[b][1]}" '
        f'data-type="edge" data-node-from="{a + 1}" data-node-to="{b + 1}"></line>'
        for a, b in face.edges
    ] + [
        f'<circle r="0.75" cx="{x}" cy="{y}" data-type="element node" data-element-id="{number}" '
        f'data-node-id="{number}" data-label-name="{xml_text(label)}"></circle>'
        for number, (label, (x, y)) in enumerate(zip(labels, places, strict=True), 1)
    ]
    person = (
        "<attribute><name>person</name><mutable>False</mutable><input_type>text</input_type>"
        "<default_value></default_value><values></values></attribute>"
    )
    return (
        f"      <label><name>{skeleton}</name><type>skeleton</type><attributes>{person}</attributes>"
        f"<svg>{xml_text(''.join(drawing))}</svg></label>\n"
    ) + "".join(
        f"      <label><name>{xml_text(label)}</name><type>points</type><attributes></attributes>"
        f"<parent>{skeleton}</parent></label>\n"
        for label in labels
    )


def _skeleton(skeleton: str, escaped_labels: list[str], face: Face) -> str:
    rows = [f'    <skeleton label="{skeleton}" source="auto" z_order="0">\n']
    left, top, width, height = face.bounds()
    middle = round(left + width / 2), round(top + height / 2)  # a point with no place waits where it is seen
    for label, (x, y), visible in zip(
        escaped_labels, rounded(face.placed_points()), face.visible, strict=True
    ):
        outside = math.isnan(x)
        x, y = middle if outside else (x, y)
        flags = f'outside="{outside:d}" occluded="{not (visible or outside):d}"'
        rows.append(f'      <points label="{label}" source="auto" {flags} points="{x},{y}"></points>\n')
    if face.person:
        rows.append(f'      <attribute name="person">{xml_text(face.person)}</attribute>\n')
    return "".join(rows) + "    </skeleton>\n"
