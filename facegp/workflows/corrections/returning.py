"""Taking corrected labels back: finding the target that each is of, and making it a reference."""

from __future__ import annotations

import filecmp
import os
import warnings
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice, takewhile
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from facegp.errors import InputError
from facegp.io.labels import Face, read_faces, write_faces
from facegp.io.labels.reading import recognised_format
from facegp.io.targets import natural_order, walk
from facegp.io.video import is_video
from facegp.workflows.corrections.suggesting import SUGGESTIONS
from facegp.workflows.corrections.tickets import Ticket, fit_code, target_code

if TYPE_CHECKING:
    from facegp.workflows.annotate.plan import Item, Plan

KEPT = "kept_corrections.csv"  # in the output folder: those of every round so far
MOST_REFERENCES = 16  # of a person's corrections, the latest so many shape their model


@dataclass(frozen=True)
class Correction(Face):
    """A target's labels as the user left them."""


def take_corrections(plan: Plan, given: Path | None, output: Path) -> None:
    """Add to the plan the corrections that earlier rounds kept, and then those in `given`."""
    if given and not given.exists():
        raise InputError(f"{given} does not exist; give corrections= the file that the editor saved")
    homes = (
        [folder.parent for folder in given.absolute().parents if folder.name == SUGGESTIONS] if given else []
    )
    earlier = [path for home in (*homes[:1], output) if (path := home / KEPT).is_file()]
    if not (given or earlier):
        return
    targets = _Targets(plan)
    for face in (face for path in earlier for face in read_faces(path, "csv")):
        key = os.path.abspath(face.subject), face.person
        if item := targets.by_path.get(key):
            _accept(face, item, face.frame)
        else:
            plan.spare_corrections[*key, face.frame] = face
    if spare := list(plan.spare_corrections.values()):
        _warn(
            f"{len(spare)} kept corrections, such as that of {spare[0].image}, are of no target, and unused"
        )
    if given:
        faces = list(_faces_in(given, plan.root))
        _check_source(given, len(faces), output)
        _take(faces, given, targets, has_earlier=bool(earlier))
    for person in plan.people:
        person.references += islice(reversed(person.corrections.values()), MOST_REFERENCES)


def keep_corrections(plan: Plan, output: Path) -> None:
    """The file is read before it is written, so it loses nothing."""
    faces = [*plan.spare_corrections.values(), *(f for p in plan.people for f in p.corrections.values())]
    if faces:
        write_faces(faces, output / KEPT, "csv")


def _check_source(given: Path, faces: int, output: Path) -> None:
    if not faces:
        raise InputError(f"{given} holds no labelled face; export the corrected labels from the editor")
    own = (output.resolve() / name for name in ("labels", "landmarks.csv"))
    if faces > 1 and any(map(given.resolve().is_relative_to, own)):
        raise InputError(
            f"{given} holds this run's own fits, which would all pass for corrected; "
            "copy only the corrected faces to another place, or use suggest="
        )


def _take(faces: list[Face], given: Path, targets: _Targets, has_earlier: bool) -> None:
    untouched, latest_round = 0, 0
    taken: dict[tuple[int, int], np.ndarray] = {}
    for face in faces:
        ticket = Ticket.read(face.subject)
        item, frame = (
            (targets.of_ticket(ticket, face), ticket.frame) if ticket else (targets.of(face), face.frame)
        )
        face = _in_own_order(face, item)
        latest_round = max(latest_round, ticket.round if ticket else 0)
        points = face.visible_points()
        if ticket and fit_code(points) == ticket.fit:
            untouched += 1
        elif item.is_reference:
            if item.labels and not np.allclose(
                points, item.labels.visible_points(), atol=0.51, equal_nan=True
            ):
                _warn(
                    f"{item.image} is a reference, so its correction is not used; change its own label file"
                )
        elif not np.array_equal(taken.setdefault((id(item), frame), points), points, equal_nan=True):
            raise InputError(f"{given} has two faces for {item.person.name} on {item.image}; keep one")
        else:
            _accept(face, item, frame)
    if untouched:
        _warn(
            f"{untouched} of the {len(faces)} faces in {given} are as they were suggested, so they stay fits"
        )
    if latest_round > 1 and not has_earlier:
        _warn(
            f"{given} is from round {latest_round}; for the earlier ones, copy their {KEPT} into the output"
        )


def _faces_in(path: Path, root: Path) -> Iterator[Face]:
    """Of a file, or of a folder's files, which may mirror the targets' folders below `root`."""
    if not path.is_dir():
        yield from read_faces(path, images=root)
        return
    for file in map(Path, sorted(walk(str(path)), key=natural_order)):
        if format := recognised_format(file):
            mirrored = root / file.parent.relative_to(path)
            yield from read_faces(file, format.name, root if format.names_images else mirrored)


def _in_own_order(face: Face, item: Item) -> Face:
    """An editor may list named points in another order than the reference does."""
    own = item.person.references[0].names if item.person.references else None
    if own and face.names and sorted(own) == sorted(face.names) and len(set(own)) == len(own):
        return replace(face, landmarks=face.landmarks[[face.names.index(name) for name in own]], names=own)
    return face


def _accept(face: Face, item: Item, frame: int) -> None:
    person = item.person
    if person.model:
        raise InputError(
            f"a saved model cannot take the corrections in {face.source}; give reference= instead"
        )
    scheme = person.references[0] if person.references else face
    if face.landmarks.size != scheme.landmarks.size:
        raise InputError(
            f"{face.source} has {face.landmarks.size} points on {item.image}, but the reference has "
            f"{scheme.landmarks.size}; move or hide points, but add or delete none"
        )
    if not face.visible.any():
        raise InputError(f"{face.source} hides every point on {item.image}; delete that face instead")
    if frame and not is_video(item.image):
        raise InputError(f"{face.source} labels frame {frame} of {item.image}, a still; check the file")
    placed = replace(scheme, landmarks=face.landmarks, image=Path(item.image), frame=frame, size=None)
    key = os.path.abspath(item.image), frame
    person.corrections.pop(key, None)  # the latest comes last
    person.corrections[key] = Correction(**vars(replace(placed, person=person.name, source=face.source)))


class _Targets:
    """The plan's items, by the names that corrected files give them."""

    def __init__(self, plan: Plan) -> None:
        self.by_path = {(os.path.abspath(i.image), i.person.name): i for i in plan.targets}
        self.by_code = {target_code(*key): item for key, item in self.by_path.items()}
        self.by_stem: dict[str, list[Item]] = defaultdict(list)
        for item in (*self.by_path.values(), *(item for item in plan.items if item.is_reference)):
            self.by_stem[Path(item.image).stem].append(item)

    def of_ticket(self, ticket: Ticket, face: Face) -> Item:
        if ticket.target not in self.by_code:
            raise InputError(
                f"{face.source} corrects {face.subject.name}, which was not suggested for these people and "
                "targets; give the inputs of the run that suggested it, at the same paths"
            )
        return self.by_code[ticket.target]

    def of(self, face: Face) -> Item:
        """The item whose path ends most like that of the face's image."""
        path = Path(os.path.abspath(face.subject))
        items = self.by_stem.get(path.name) or self.by_stem.get(path.stem, [])
        if path.is_file():
            items = [item for item in items if _same_image(path, Path(item.image))]
        if not items:
            raise InputError(
                f"{face.source} labels {path}, which is not a target; add it, or remove its labels"
            )
        likeness = [(_shared_ending(path, item), item.person.name == face.person) for item in items]
        closest = [item for item, own in zip(items, likeness, strict=True) if own == max(likeness)]
        if len(closest) > 1:
            first, second = (f"{item.image} ({item.person.name})" for item in closest[:2])
            raise InputError(
                f"{face.source} may label {first} or {second}; give the full path and the person"
            )
        return closest[0]


def _same_image(path: Path, other: Path) -> bool:
    return other.is_file() and (path.samefile(other) or filecmp.cmp(path, other, shallow=False))


def _shared_ending(path: Path, item: Item) -> tuple[int, bool]:
    """How many folders, going up, have the same names, and whether the suffix is the same too."""
    other = Path(os.path.abspath(item.image))
    pairs = zip(path.parent.parts[::-1], other.parent.parts[::-1], strict=False)
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs)), path.name == other.name


def _warn(message: str) -> None:
    warnings.warn(message, stacklevel=3)
