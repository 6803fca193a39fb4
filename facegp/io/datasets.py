"""Labelled faces of many people, to train on or to score against."""

import re
from dataclasses import dataclass
from pathlib import Path

from facegp.errors import InputError
from facegp.geometry.landmarks import Landmarks
from facegp.io.labels import Face, LabelReader, read_faces
from facegp.io.labels.muct import NAME as MUCT_NAME
from facegp.io.limits import check_file
from facegp.io.manifest import read_manifest
from facegp.io.targets import natural_order, walk

IMM_NAME = re.compile(r"(?P<person>[0-9]{2})-(?P<shot>[1-6])[mf]\.asf", re.IGNORECASE)
IMM_VIEWS = {"1": "frontal", "2": "smile", "3": "left", "4": "right"}  # 5 is side-lit and 6 is free
IMM_POINTS = 58
IMM_EYES = {13: -1, 21: 1}  # each eye's first point, and the way it turns: 1 is clockwise on screen
MUCT_VIEWS = {"a": "frontal", "b": "right", "c": "far_right", "d": "from_below", "e": "from_above"}
MUCT_FILES = ("muct76-opencv.csv", "muct76.csv")
MUCT_POINTS = 76
MUCT_EYE_CORNERS = [27, 32]


@dataclass(frozen=True)
class Example:
    person: str
    image: Path | None  # without one, it teaches shape alone
    landmarks: Landmarks  # [N, 2], float64
    view: str = ""  # "frontal", a name shared by images taken the same way, or "" for a free pose
    take: str = ""  # one expression or one light: it pairs with that take's frontal image


def from_manifest(path: Path) -> list[Example]:
    """A manifest in which every row has landmarks, all with the same number of points."""
    reader = LabelReader()
    examples: list[Example] = []
    for entry in read_manifest(path):
        try:
            if entry.landmarks is None:
                raise InputError("it has no landmarks; name a label file on every row")
            if entry.image is not None:
                check_file(entry.image)
            landmarks = reader.read(entry.landmarks, entry.image, entry.person, entry.box).landmarks
            if examples and landmarks.size != examples[0].landmarks.size:
                raise InputError(
                    f"{entry.landmarks} has {landmarks.size} points, but the rows above have "
                    f"{examples[0].landmarks.size}; use one markup throughout"
                )
        except InputError as error:
            raise InputError(f"{path}, line {entry.line}: {error}") from None
        examples.append(Example(entry.person, entry.image, landmarks, entry.view, entry.take))
    return examples


def imm(root: Path, as_published: bool = False) -> list[Example]:
    """The IMM face database. Its nine eyes that are numbered the wrong way round are put right."""
    examples = []
    for path in _files(root):
        if name := IMM_NAME.fullmatch(path.name):
            [face] = read_faces(path)
            _check_size(face, IMM_POINTS)
            landmarks = face.landmarks if as_published else _with_eyes_in_order(face.landmarks)
            examples.append(Example(name["person"], face.image, landmarks, IMM_VIEWS.get(name["shot"], "")))
    if not examples:
        raise InputError(f"{root} has no IMM files such as 01-1m.asf; give the folder that they are in")
    return examples


def muct(root: Path) -> list[Example]:
    """The MUCT face database, with a take for each light. A shape whose image is absent comes without one.

    The mirrored copies are left out, and so are shapes that hide an outer eye corner and so have no scale.
    """
    files = {path.name: path for path in _files(root)}
    table = next((files[name] for name in MUCT_FILES if name in files), None)
    if table is None:
        raise InputError(f"{root} has no {MUCT_FILES[0]}; give the folder that holds it and the images")
    examples = []
    for face in read_faces(table, "muct"):
        _check_size(face, MUCT_POINTS)
        name = MUCT_NAME.fullmatch(face.subject.stem)
        if name and not name["mirrored"] and face.visible[MUCT_EYE_CORNERS].all():
            image = files.get(f"{name[0]}.jpg")
            examples.append(
                Example(name["person"], image, face.landmarks, MUCT_VIEWS[name["camera"]], name["light"])
            )
    return examples


def _check_size(face: Face, points: int) -> None:
    if face.landmarks.size != points:
        raise InputError(f"{face.source} has {face.landmarks.size} points, not {points}; download it again")


def _files(root: Path) -> list[Path]:
    if not Path(root).is_dir():
        raise InputError(f"{root} is not a folder; give the one that the database was unpacked into")
    return [Path(name) for name in sorted(walk(str(root)), key=natural_order)]


def _with_eyes_in_order(landmarks: Landmarks) -> Landmarks:
    """Go by the way that each eye turns, not by file name, so that a corrected copy stays correct."""
    points = landmarks.points.clone()
    for first, turn in IMM_EYES.items():
        eye = points[first : first + 8]
        following = eye.roll(-1, 0)
        signed_area = (eye[:, 0] * following[:, 1] - eye[:, 1] * following[:, 0]).sum()
        if signed_area * turn < 0:
            points[first : first + 8] = eye.flip(0).roll(5, 0)
    return Landmarks(points, landmarks.visible)
