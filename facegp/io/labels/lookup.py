"""Finding the one face that is meant, in files that hold many."""

import filecmp
import os
import unicodedata
from collections import defaultdict
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

from facegp.errors import InputError
from facegp.io.labels.face import Face
from facegp.io.labels.reading import detect_format, parse
from facegp.io.labels.source import LabelFile
from facegp.io.manifest import Box


def read_landmarks(path: Path, image: Path | None = None, person: str = "", box: Box | None = None) -> Face:
    """The face on `image` out of a label file. `person` or `box` chooses between several on that image."""
    return LabelReader().read(path, image, person, box)


class LabelReader:
    """`read_landmarks` for many images, which parses a file that lists them only once."""

    def __init__(self) -> None:
        self._sets: dict[Path, _Index] = {}

    def read(self, path: Path, image: Path | None = None, person: str = "", box: Box | None = None) -> Face:
        path, image = Path(path), None if image is None else Path(image)
        faces = self._sets[path].faces_on(image) if path in self._sets else []
        if not faces:
            format = detect_format(path)
            faces = list(parse(LabelFile(path, image), format))
            if format.names_images:
                self._sets[path] = _Index(faces)
                faces = self._sets[path].faces_on(image)
        where = f" on {image}" if image else ""
        if not faces:
            listed = self._sets[path].faces[:1] if path in self._sets else []
            example = f" (its first is on {listed[0].subject})" if listed else ""
            raise InputError(f"{path} has no face{where}{example}; label that image, or check both names")
        if person:
            faces = [face for face in faces if _comparable(face.person) == _comparable(person)] or faces
        if box and len(faces) > 1:
            faces = [face for face in faces if _is_inside(face, box)] or faces
        if len(faces) > 1:
            faces = _without_details(faces)
        if len(faces) > 1:
            raise InputError(
                f"{path} has {len(faces)} faces{where}; keep one, or choose it in a manifest by "
                f"{'its box' if image else 'naming its image'}"
            )
        return replace(faces[0], image=image or faces[0].image)


class _Index:
    def __init__(self, faces: list[Face]) -> None:
        self.faces = faces
        self.by_path: dict[str, list[Face]] = defaultdict(list)
        self.by_name: dict[str, list[Face]] = defaultdict(list)
        for face in faces:
            self.by_path[os.path.abspath(face.subject)].append(face)
            self.by_name[_comparable(face.subject.name)].append(face)

    def faces_on(self, image: Path | None) -> list[Face]:
        """By the image's path, or else by how the paths end, as labels often move away from their images."""
        if image is None or (len(self.faces) == 1 and self.faces[0].image is None):
            return self.faces
        image = Path(os.path.abspath(image))
        if exact := self.by_path.get(str(image)):
            return exact
        namesakes = self.by_name.get(_comparable(image.name)) or self.by_name.get(_comparable(image.stem), [])
        endings = [_shared_folders(face.subject, image) for face in namesakes]
        longest = max(endings, default=0)
        closest = [face for face, ending in zip(namesakes, endings, strict=True) if ending == longest]
        return [face for face in closest if not _is_another_image(face.subject, image, longest)]


def _comparable(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()  # as macOS and Windows compare names


def _shared_folders(a: Path, b: Path) -> int:
    """How many folders, going up from two files, have the same names."""
    pairs = zip(a.parent.parts[::-1], b.parent.parts[::-1], strict=False)
    return sum(1 for _ in takewhile(lambda pair: _comparable(pair[0]) == _comparable(pair[1]), pairs))


def _is_another_image(listed: Path, image: Path, shared: int) -> bool:
    """Whether the listed ann/1.jpg exists, where it says or beside bob/, and differs from bob/1.jpg."""
    places = [listed]
    if shared + 1 < len(image.parents):
        places.append(Path(image.parents[shared + 1], *listed.parts[-shared - 2 :]))
    rival = next(filter(os.path.isfile, places), None)
    return rival is not None and os.path.isfile(image) and not filecmp.cmp(rival, image, shallow=False)


def _without_details(faces: list[Face]) -> list[Face]:
    """Drop smaller sets of points on the same face, such as the pupils beside a full markup."""
    main = max(faces, key=lambda face: face.landmarks.size)
    left, top, width, height = main.bounds()
    box = left, top, left + width, top + height
    return [face for face in faces if face.landmarks.size == main.landmarks.size or not _is_inside(face, box)]


def _is_inside(face: Face, box: Box) -> bool:
    left, top, width, height = face.bounds()
    return box[0] <= left + width / 2 <= box[2] and box[1] <= top + height / 2 <= box[3]
