"""Which labelled face a prediction is of."""

import filecmp
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import product, takewhile
from pathlib import Path

import numpy as np

from facegp.io.labels import Face
from facegp.io.targets import is_media

Picture = tuple[Path, int]  # an image or a video, and the frame


def match(truth: Sequence[Face], predicted: Sequence[Face]) -> dict[int, Face]:
    """The prediction for each of the true faces that has one, by that face's index."""
    real_path = cache(Path.resolve)
    labelled: dict[Picture, list[int]] = defaultdict(list)
    by_name: dict[str, set[Path]] = defaultdict(set)
    for index, face in enumerate(truth):
        labelled[path := real_path(face.subject), face.frame].append(index)
        by_name[_parts(path)[-1]].add(path)

    @cache
    def counterpart(image: Path) -> Path:
        return _same_image(real_path(image), by_name[_parts(real_path(image))[-1]])

    found: dict[Picture, list[Face]] = defaultdict(list)
    for face in predicted:
        found[counterpart(face.subject), face.frame].append(face)

    matches: dict[int, Face] = {}
    for picture, faces in found.items():
        pairs = product(labelled.get(picture, []), range(len(faces)))
        taken = set()
        for index, which in sorted(pairs, key=lambda pair: _remoteness(truth[pair[0]], faces[pair[1]])):
            if index not in matches and which not in taken:
                matches[index] = faces[which]
                taken.add(which)
    return matches


def _same_image(image: Path, namesakes: set[Path]) -> Path:
    """Labels often lie away from their images, so failing the path itself, go by how it ends."""
    if image in namesakes:
        return image
    shared = {other: _shared_ending(other, image) for other in namesakes}
    longest = max(shared.values(), default=0)
    closest = [other for other in namesakes if shared[other] == longest]
    if len(closest) != 1:
        return image
    differ = image.is_file() and closest[0].is_file() and not filecmp.cmp(image, closest[0], shallow=False)
    return image if differ else closest[0]


def _shared_ending(first: Path, second: Path) -> int:
    pairs = zip(reversed(_parts(first)), reversed(_parts(second)), strict=False)
    return sum(takewhile(bool, (a == b for a, b in pairs)))


def _parts(image: Path) -> list[str]:
    bare = image.with_suffix("") if is_media(image) else image
    return [unicodedata.normalize("NFC", part).casefold() for part in bare.parts]


def _remoteness(truth: Face, predicted: Face) -> tuple[bool, float]:
    """Among several faces on one picture, the same person comes first, and then the nearest."""
    centres = [np.add(box[:2], np.divide(box[2:], 2)) for box in (truth.bounds(), predicted.bounds())]
    return not truth.person or truth.person != predicted.person, float(
        np.linalg.norm(centres[0] - centres[1])
    )
