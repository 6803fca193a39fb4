"""Who is to be annotated in which files, in input order."""

import hashlib
import os
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from omegaconf import DictConfig

from facegp.errors import InputError
from facegp.io.config import path_of
from facegp.io.labels import Face, LabelReader, labels_beside
from facegp.io.labels.reading import has_labels_beside
from facegp.io.limits import check_file
from facegp.io.manifest import Box, Entry, read_manifest
from facegp.io.targets import LeftOut, expand
from facegp.workflows.corrections.returning import Correction, take_corrections
from facegp.workflows.corrections.suggesting import SUGGESTIONS, check_request

PICTURE_FOLDERS = ("overlays", "references", SUGGESTIONS)  # in the output, which may be the input too


@dataclass
class Person:
    name: str
    references: list[Face] = field(default_factory=list)
    corrections: dict[tuple[str, int], Correction] = field(default_factory=dict)  # by absolute path and frame
    portrait: Path | None = None  # a reference photo that has no labels
    model: Path | None = None  # a saved model, in place of references
    fault: str = ""  # why they cannot be annotated
    fingerprint: str = ""  # of what their model is built from

    @property
    def unlabelled(self) -> bool:
        return not (self.model or self.fault) and all(
            isinstance(face, Correction) for face in self.references
        )


@dataclass(slots=True)
class Item:
    """A reference or a target. A video is one item."""

    person: Person
    image: str  # as it appears in the table
    box: Box | None = None
    is_reference: bool = False
    labels: Face | None = None  # a reference's, if they could be read
    fault: str = ""  # why it cannot be read
    note: str = ""  # a reference's message
    stamp: str = ""  # a target's absolute path, size and date

    @property
    def key(self) -> bytes:
        """Equal only for targets that must have equal results."""
        return digest(self.person.fingerprint, self.stamp, self.box)


@dataclass(frozen=True)
class Plan:
    people: list[Person]
    items: list[Item]
    spare_corrections: dict[tuple[str, str, int], Face] = field(default_factory=dict)  # of former targets

    @property
    def targets(self) -> list[Item]:
        return [item for item in self.items if not item.is_reference]

    @cached_property
    def root(self) -> Path:
        """The deepest folder that holds every target. Files for single images mirror the folders below it."""
        folders = {os.path.dirname(item.image) for item in self.targets}
        return Path(os.path.commonpath([os.path.abspath(folder) for folder in folders]))

    def identity(self) -> str:
        total = hashlib.blake2b(digest_size=16)
        for item in self.items:
            total.update(item.key + digest(item.person.name, item.is_reference))
        return total.hexdigest()


def digest(*values: object) -> bytes:
    return hashlib.blake2b(repr(values).encode(), digest_size=16).digest()


def file_digest(path: Path) -> str:
    check_file(path)
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def make_plan(config: DictConfig, output: Path) -> Plan:
    """With one person, a mistake stops the run. In a manifest it spoils only that person's rows."""
    check_request(config.suggest, config.suggest_format)
    alone = config.manifest is None
    entries, first = _one_person(config) if alone else (_many_people(config), None)
    people = {first.name: first} if first else {}
    portraits = [first.portrait] if first and first.portrait else []
    own = [output, *(output / name for name in PICTURE_FOLDERS)]
    leave_out = LeftOut([*own, *portraits, *(e.image for e in entries if e.landmarks and e.image)])
    reader, items = LabelReader(), []
    for entry in entries:
        person = people.setdefault(entry.person, Person(entry.person))
        if entry.image is None:
            raise InputError(
                f"{config.manifest}, line {entry.line}: the image is empty; `fit` needs one on every row"
            )
        items += (
            [_reference(entry, person, reader)] if entry.landmarks else _targets(entry, person, leave_out)
        )

    plan = Plan(list(people.values()), items)
    if alone and (fault := next(filter(None, (item.fault for item in items)), "")):
        raise InputError(fault)
    if not plan.targets:
        raise InputError(f"{config.manifest} has no targets; add rows whose landmarks column is empty")
    take_corrections(plan, path_of(config.corrections), output)
    return plan


def seal(plan: Plan) -> None:
    """Fingerprint each person, once all their references are known."""
    for person in plan.people:
        files = dict.fromkeys([*(face.image for face in person.references), person.portrait, person.model])
        faces = [*person.references, *person.corrections.values()]
        # Rounded, so that a correction is the same once it has been kept in a file.
        labels = [(face.frame, face.visible_points().round(4).tobytes()) for face in faces]
        try:
            person.fingerprint = digest(
                person.name, labels, [file_digest(path) for path in files if path]
            ).hex()
        except InputError as error:
            person.fault = str(error)


def _one_person(config: DictConfig) -> tuple[list[Entry], Person]:
    reference, labels, model, target = (
        path_of(config[k]) for k in ("reference", "landmarks", "model", "input")
    )
    if target is None:
        raise InputError("there is nothing to annotate; give reference=PHOTO input=PATH, or manifest=FILE")
    if model and (reference or labels):
        raise InputError("model= already holds its references; leave reference= and landmarks= out")
    if labels and not reference:
        raise InputError("landmarks= needs the photo that it labels; give reference=")
    if reference and not labels and has_labels_beside(reference):
        labels = labels_beside(reference)
    person = Person(
        (reference or model or target.absolute()).stem, portrait=None if labels else reference, model=model
    )
    references = [Entry(person.name, reference, labels)] if labels else []
    return [*references, Entry(person.name, target, None)], person


def _many_people(config: DictConfig) -> list[Entry]:
    if clashing := [key for key in ("reference", "landmarks", "model", "input") if config[key] is not None]:
        raise InputError(f"manifest= lists its own references and targets; leave {clashing[0]}= out")
    return read_manifest(Path(config.manifest).expanduser())


def _reference(entry: Entry, person: Person, reader: LabelReader) -> Item:
    assert entry.landmarks is not None
    item = Item(person, _shown(entry), is_reference=True)
    try:
        item.labels = reader.read(entry.landmarks, entry.image, entry.person, entry.box)
        person.references.append(item.labels)
    except InputError as error:
        item.fault = person.fault = str(error)
    return item


def _targets(entry: Entry, person: Person, leave_out: LeftOut) -> list[Item]:
    assert entry.image is not None
    paths = expand(entry.image, leave_out)
    if not paths:
        return [Item(person, _shown(entry), fault=f"{entry.image} holds no images or videos; check the path")]
    names = [_shown(entry)] if paths == [entry.image] else map(str, paths)
    return [Item(person, name, entry.box, stamp=_stamp(name)) for name in names]


def _shown(entry: Entry) -> str:
    """An absolute path comes back as it was typed."""
    return entry.typed_image if os.path.isabs(entry.typed_image) else str(entry.image)


def _stamp(path: str) -> str:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return os.path.abspath(path)  # reading it will say what is wrong
    return f"{os.path.abspath(path)} {status.st_size} {status.st_mtime_ns}"
