"""People's models from their files, and references for those who have none."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

import torch
from torch import Tensor

from facegp.annotator import to_grey
from facegp.enrolment.automatic import choose_reference
from facegp.enrolment.modeller import Modeller
from facegp.enrolment.references import Reference
from facegp.errors import InputError
from facegp.geometry.landmarks import Landmarks
from facegp.geometry.markup import Markup
from facegp.io.atomic import replacing
from facegp.io.images import read_grey, read_image, write_image
from facegp.io.labels import Face, read_landmarks, write_faces
from facegp.io.video import frame_count, is_video, read_frames
from facegp.workflows.annotate.plan import Item, Person, Plan, digest, file_digest
from facegp.workflows.corrections.returning import Correction

CANDIDATES = 24  # photos or frames that a reference is chosen from
SEARCHED_FRAMES = 1500  # at the start of a clip
MODEL_LABELLED = "model-labelled by facegp; correct {} and run the same command again"


def read_reference(face: Face, markup: Markup | None) -> Reference:
    assert face.image is not None
    required = not isinstance(face, Correction)  # people correct the hardest images, which may be unusable
    if not face.in_video:
        return Reference(read_grey(face.image), face.landmarks, markup, str(face.image), required)
    frame = next(islice(read_frames(face.image), face.frame, None), None)
    if frame is None:
        raise InputError(f"{face.image} has no frame {face.frame}, which {face.source} labels; check both")
    return Reference(frame.pixels, face.landmarks, markup, f"frame {face.frame} of {face.image}", required)


def file_name(person: str) -> str:
    """A name that is safe on any disk, and that no other person shares, whatever their letter case."""
    if re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,60}", person):
        return person
    return f"{re.sub(r'[^A-Za-z0-9_-]+', '_', person)[:60]}+{hashlib.sha256(person.encode()).hexdigest()[:6]}"


def label_the_unlabelled(plan: Plan, folder: Path, modeller: Modeller, markup: Markup | None) -> Plan:
    """Give each person without labels a model-labelled reference in `folder`, or the one already there."""
    own = modeller.prior.markup
    targets: dict[str, list[Item]] = {}
    for item in plan.targets:
        if item.person.unlabelled:
            targets.setdefault(item.person.name, []).append(item)
    sizes = {face.landmarks.size for person in plan.people for face in person.references}
    added = {}
    for name, items in targets.items():
        person = items[0].person
        try:
            if (markup or own) != own or sizes - {own.size}:
                raise InputError(
                    f"{name} has no labels, and this prior can make only {own.name}; label a frontal photo"
                )
            added[name] = _reference_item(person, items, folder, modeller)
        except InputError as error:
            person.fault = str(error)
    items = []
    for item in plan.items:
        items += [added.pop(item.person.name), item] if item.person.name in added else [item]
    return replace(plan, items=items)


def _reference_item(person: Person, targets: list[Item], folder: Path, modeller: Modeller) -> Item:
    stem = file_name(person.name) + (f"-{file_digest(person.portrait)[:6]}" if person.portrait else "")
    image, labels, mark = (folder / f"{stem}{suffix}" for suffix in (".png", ".pts", ".model-labelled"))
    if not labels.exists():
        paths = [person.portrait] if person.portrait else [Path(target.image) for target in targets]
        greys = (to_grey(pixels[None])[0] for pixels in _candidates(paths))
        index, points = choose_reference(
            greys, modeller.prior, modeller.labeller, str(person.portrait or person.name)
        )
        with replacing(image) as temporary:
            write_image(temporary, next(islice(_candidates(paths), index, None)))
        write_faces([Face(Landmarks.from_points(points.to("cpu", torch.float64)), image)], labels, "pts")
        mark.write_text(file_digest(labels))
    face = replace(read_landmarks(labels, image), person=person.name)
    person.references.insert(0, face)
    person.fingerprint = digest(person.fingerprint, file_digest(labels), file_digest(image)).hex()
    untouched = mark.exists() and mark.read_text() == file_digest(labels)
    note = MODEL_LABELLED.format(labels) if untouched else ""
    return Item(person, str(person.portrait or image), is_reference=True, labels=face, note=note)


def _candidates(paths: list[Path]) -> Iterator[Tensor]:
    """Evenly spread photos and frames [3, H, W]."""
    chosen = paths[:: -(-len(paths) // CANDIDATES)]
    for path in chosen:
        try:
            if is_video(path):
                step = max(1, min(frame_count(path) or 250, SEARCHED_FRAMES) * len(chosen) // CANDIDATES)
                yield from (
                    frame.pixels for frame in islice(read_frames(path, True), 0, SEARCHED_FRAMES, step)
                )
            else:
                yield read_image(path)
        except InputError:
            continue  # its own row will report it
