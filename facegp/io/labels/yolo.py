"""YOLO pose: a row for each face, in fractions of the image's size, and a YAML file for the whole set."""

import os
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

import numpy as np
import yaml

from facegp.errors import InputError
from facegp.io.images import is_image
from facegp.io.labels.base import ImageFormat
from facegp.io.labels.face import Face, make_landmarks, visible_from_flags
from facegp.io.labels.source import LabelFile
from facegp.io.labels.spool import FaceSet, Picture
from facegp.io.labels.syntax import numbers
from facegp.io.limits import MAX_LABEL_BYTES
from facegp.io.tables import open_text

DESCRIPTION = "data.yaml"


class Yolo(ImageFormat):
    name = "yolo"
    suffixes = (".txt",)
    layout = "rows of 'class cx cy w h', then x y or x y v for each point, as kpt_shape in data.yaml says"
    holds_several_faces = True

    def recognises(self, head: str) -> bool:
        words = head.strip().partition("\n")[0].split()
        return len(words) >= 7 and words[0].isdecimal() and not is_image(words[-1])

    def read(self, file: LabelFile) -> Iterator[Face]:
        image = file.own_image(_images_folder(file.path))
        description = _find_description(file.path)
        for line in file.lines():
            row = numbers(line)
            values = _points(np.array(row[5:]), description.get("kpt_shape"))
            height, width = file.size_of(image)
            flags = values[:, 2] if values.shape[1] == 3 else np.where((values > 0).any(1), 2, 0)
            if np.abs(values[flags > 0, :2]).max(initial=0) > 10:
                raise ValueError("its points are not fractions of the image's size")
            points = np.where(flags[:, None] > 0, values[:, :2] * (width, height), np.nan)
            names = description.get("kpt_names", {}).get(int(row[0]), ())
            yield file.face(
                make_landmarks(points, visible_from_flags(flags)),
                image,
                names=tuple(map(str, names)) if len(names) == len(points) else None,
                size=(height, width),
            )

    def text(self, face: Face, picture: Picture, faces: FaceSet) -> str:
        size = np.array(picture.size()[::-1])
        left, top, width, height = face.bounds()
        low, high = (np.array([(left, top), (left + width, top + height)]) / size).clip(0, 1)
        points = face.placed_points() / size
        box = " ".join(f"{value:.8f}" for value in (*(low + high) / 2, *(high - low)))
        triples = zip(np.nan_to_num(points).tolist(), face.flags(), strict=True)
        return f"{faces.scheme_of(face)} {box}{''.join(f' {x:.8f} {y:.8f} {v}' for (x, y), v in triples)}\n"

    def companions(self, faces: FaceSet) -> Iterator[tuple[str, str]]:
        counts = sorted({face.landmarks.size for face in faces.schemes})
        if len(counts) > 1:
            raise InputError(
                f"YOLO holds one number of points, but the faces have {counts}; export as coco instead"
            )
        if counts:
            schemes = dict(enumerate(faces.schemes))
            description: dict = {"kpt_shape": [counts[0], 3]}
            description["names"] = {number: f"face{number + 1}" if number else "face" for number in schemes}
            if names := {number: list(face.names) for number, face in schemes.items() if face.names}:
                description["kpt_names"] = names
            if faces.markup and faces.markup.size == counts[0]:
                description["flip_idx"] = faces.markup.mirror_order
            yield DESCRIPTION, yaml.safe_dump(description, default_flow_style=None, sort_keys=False)


def _points(values: np.ndarray, shape: list[int] | None) -> np.ndarray:
    """A row's values after its box, as [N, 2 or 3]."""
    if shape is not None:
        if shape[1] not in (2, 3) or len(values) != shape[0] * shape[1]:
            raise ValueError(f"a row has {len(values)} values after its box, but kpt_shape is {shape!r:.40}")
        return values.reshape(shape)
    if len(values) % 3 == 0 and (len(values) % 2 or np.isin(values[2::3], (0, 1, 2)).all()):
        return values.reshape(-1, 3)
    if len(values) % 2:
        raise ValueError(
            f"a row has {len(values)} values after its box, which make neither pairs nor triples"
        )
    return values.reshape(-1, 2)


def _images_folder(label_file: Path) -> Path:
    """By custom, the images of set/labels/train are in set/images/train."""
    before, found, after = os.path.abspath(label_file).rpartition(f"{os.sep}labels{os.sep}")
    return Path(before + os.sep, "images", after).parent if found else label_file.parent


def _find_description(label_file: Path) -> dict:
    for folder in Path(os.path.abspath(label_file)).parents:
        if os.path.isfile(path := folder / DESCRIPTION):
            with open_text(path, MAX_LABEL_BYTES) as file:
                return _parse_description(path, file.read())
    return {}


@lru_cache(maxsize=4)  # a set has one description and many label files
def _parse_description(path: Path, text: str) -> dict:
    try:
        description = yaml.safe_load(text)
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path} is not valid YAML ({' '.join(str(error).split())}); correct it") from None
    return description if isinstance(description, dict) else {}
