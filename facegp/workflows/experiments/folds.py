"""A database's people, split into those who are tested and those who train."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from torch import Tensor

from facegp.enrolment.references import Reference
from facegp.errors import InputError
from facegp.geometry.markup import Markup
from facegp.io.datasets import Example
from facegp.io.images import read_grey
from facegp.training.views import FRONTAL


@dataclass(frozen=True)
class Database:
    name: str
    examples: list[Example]
    markup: Markup
    settings: Sequence[str] = ()  # keys of `facegp train` that suit it

    def without(self, people: Collection[str] = (), views: Collection[str] = ()) -> "Database":
        kept = [each for each in self.examples if each.person not in people and each.view not in views]
        return Database(self.name, kept, self.markup, self.settings)


@dataclass(frozen=True)
class Subject:
    """A person who is tested: their first frontal photo is the reference, and the others are targets."""

    frontal: Example
    targets: list[Example]
    markup: Markup

    @cached_property
    def reference(self) -> Reference:
        return Reference(photo(self.frontal), self.frontal.landmarks, self.markup, str(self.frontal.image))

    @cached_property
    def photos(self) -> list[Tensor]:
        """The targets' grey images [1, H, W]."""
        return [photo(target) for target in self.targets]


@dataclass(frozen=True)
class Fold:
    subjects: list[Subject]
    training: Database  # everybody else
    other: Database | None  # a second database, if one was given


def split(
    database: Database,
    other: Database | None,
    count: int,
    people: int | None = None,
    views: Collection[str] | None = None,
    not_views: Collection[str] = (),
) -> Iterator[Fold]:
    """Of the first `people` with photos, each of `count` folds tests every count-th, on the chosen views."""
    photos: dict[str, list[Example]] = {}
    for example in database.examples:
        if example.image is not None:
            photos.setdefault(example.person, []).append(example)
    if people is not None:
        if not isinstance(people, int) or people < 2:
            raise InputError(f"people={people} is not valid; give a whole number from 2")
        first = list(photos)[:people]
        database = database.without({example.person for example in database.examples} - set(first))
        photos = {person: photos[person] for person in first}

    chosen = {e.view for e in database.examples if views is None or e.view in views} - set(not_views)
    testable = {}
    for person, examples in photos.items():
        frontal = next((example for example in examples if example.view == FRONTAL), None)
        if frontal and (targets := [e for e in examples if e is not frontal and e.view in chosen]):
            testable[person] = frontal, targets
    if not isinstance(count, int) or not 2 <= count <= len(testable):
        wanted = f"a photo with view={' or '.join(views)}" if views else "another photo to test on"
        raise InputError(
            f"folds={count} must be from 2 to the number of people who have a photo with view={FRONTAL} and "
            f"{wanted}, which is {len(testable)}; check the view column, or change folds="
        )
    for number in range(count):
        tested = list(testable)[number::count]
        subjects = [Subject(*testable[person], database.markup) for person in tested]
        yield Fold(subjects, database.without(tested), other)


def photo(example: Example) -> Tensor:
    assert example.image is not None
    return read_grey(example.image)
