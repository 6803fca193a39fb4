"""Labelled examples, mirrored, paired with their frontal shapes, aligned and sorted into views."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from facegp.errors import InputError
from facegp.geometry.frame import face_frame
from facegp.geometry.landmarks import Landmarks
from facegp.geometry.markup import Markup
from facegp.io.datasets import Example
from facegp.synthesis.poses import ShapePairs, alignment
from facegp.training.views import FRONTAL, sort_into_views

FEWEST_PEOPLE = 2


@dataclass(frozen=True)
class Collection:
    """Row i is example i. If the markup has mirror pairs, row i + len(examples) is its mirror image."""

    examples: list[Example]
    markup: Markup
    views: list[str]  # the first is frontal; a view found by clustering has no name
    rows: ShapePairs  # [M]
    reference: Tensor  # [M], the row of each one's frontal image
    points: Tensor  # [len(examples), N, 2], in pixels, with the hidden ones estimated

    @property
    def is_reference(self) -> Tensor:
        return self.reference == torch.arange(len(self.reference))


def collect(examples: Sequence[Example], markup: Markup, clusters: int | None = None) -> Collection:
    """`clusters`, if given, sets the names of the views aside and finds that many."""
    examples, reference = _paired(examples, markup)
    labels = Landmarks.stack([example.landmarks for example in examples]).to(torch.float32)
    names = [example.view for example in examples]
    numbers = {name: number for number, name in enumerate(dict.fromkeys(e.person for e in examples))}
    person = torch.tensor([numbers[example.person] for example in examples])
    if markup.mirror_pairs:
        mirrored = markup.mirrored(labels)
        labels = Landmarks.from_points(torch.cat([labels.with_nan(), mirrored.with_nan()]))
        reference, person = torch.cat([reference, reference + len(examples)]), person.repeat(2)

    frontal = _frontal_shapes(labels[reference.unique()], markup)[reference.unique(return_inverse=True)[1]]
    to_frontal = alignment(labels, frontal, markup)
    moves = Landmarks(to_frontal(labels.points) - frontal, labels.visible)
    is_reference = reference == torch.arange(len(reference))
    views, view, typical = sort_into_views(moves, names, is_reference, markup, clusters)
    posed = frontal + torch.where(moves.visible[..., None], moves.points, typical[view])
    rows = ShapePairs(frontal, Landmarks(posed, labels.visible), view, person)
    return Collection(examples, markup, views, rows, reference, to_frontal.inverse()(posed)[: len(examples)])


def _paired(examples: Sequence[Example], markup: Markup) -> tuple[list[Example], Tensor]:
    """The examples of the people who have a frontal one, and for each the index of its frontal one."""
    for example in examples:
        name = example.image or f"an example of {example.person}"
        markup.check_size(example.landmarks.size, name, "give the right markup=")
        if len(example.landmarks.points[example.landmarks.visible].unique(dim=0)) < 3:
            raise InputError(f"{name} has fewer than three distinct visible points; label or remove it")
    anchored = {example.person for example in examples if example.view == FRONTAL}
    kept = [example for example in examples if example.person in anchored]
    first: dict[tuple[str, str | None], int] = {}
    for index, example in enumerate(kept):
        if example.view == FRONTAL:
            first.setdefault((example.person, example.take), index)
            first.setdefault((example.person, None), index)
    reference = [first.get((e.person, e.take), first[e.person, None]) for e in kept]
    if len({e.person for index, e in enumerate(kept) if reference[index] != index}) < FEWEST_PEOPLE:
        raise InputError(
            f"training needs at least {FEWEST_PEOPLE} people who each have a row with view={FRONTAL} "
            "and another row; name the frontal images in the view column"
        )
    return kept, torch.tensor(reference)


def _frontal_shapes(labels: Landmarks, markup: Markup) -> Tensor:
    """Generalised Procrustes analysis of labels [R, N], into the face frame: [R, N, 2]."""
    seen = labels.visible[..., None]
    if not seen.any(0).all():
        point = int((~seen.any(0)).nonzero()[0, 0])
        raise InputError(f"point {point} is hidden in every frontal image; label it in at least one")
    fullest = labels[int(seen.sum((1, 2)).argmax())]
    mean, shared = fullest.points, Landmarks(labels.points, labels.visible & fullest.visible)
    for known in (shared, labels, labels):
        mean = (alignment(known, mean, markup)(labels.points) * seen).sum(0) / seen.sum(0)
        mean = face_frame(markup.anchor_points(mean)).inverse()(mean)
    return torch.where(seen, alignment(labels, mean, markup)(labels.points), mean)
