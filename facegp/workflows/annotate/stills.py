"""Fitting photos, decoded no larger than their faces need."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import torch
from torch import Tensor

from facegp.annotator import annotate_people
from facegp.batching import in_batches
from facegp.errors import InputError
from facegp.fitting.annotations import Verdict
from facegp.fitting.fitter import Fitter
from facegp.geometry.album import BATCH_PIXELS
from facegp.io.images import read_reduced
from facegp.io.journal import Piece
from facegp.models import chip
from facegp.models.person import PersonModel
from facegp.workflows.annotate.plan import Item
from facegp.workflows.annotate.records import to_records

# Pixels to a face-frame unit after reduction: what is aimed for, and below which detail would be lost.
AIMED_UNIT, LEAST_UNIT = 0.9 * chip.UNIT, 0.7 * chip.UNIT
ENOUGH = 2500  # pixels on the shorter side; searching a larger photo whole would take gigabytes
NO_BOX = (torch.nan,) * 4


def fit_stills(
    models: Mapping[str, PersonModel],
    fitter: Fitter,
    extras: tuple[str, ...],
    batch_size: int | None,
    items: list[Item],
    reduced: bool = True,
) -> list[Piece]:
    """A photo is taken to be framed as its reference is. If that fails it, it is read again, larger."""
    pieces: list[Piece] = []
    again, decoded = [], _decoded(items, models, reduced, pieces)
    for batch in in_batches(decoded, lambda each: each[1].numel(), BATCH_PIXELS):
        read, images, reductions = zip(*batch, strict=True)
        factors, own = torch.tensor(reductions), [models[item.person.name] for item in read]
        boxes = (torch.tensor([item.box or NO_BOX for item in read]) + 0.5) / factors[:, None] - 0.5
        found = annotate_people(own, fitter, images, boxes, batch_size).to("cpu")
        sure = (found.unit >= LEAST_UNIT) & (found.verdict == Verdict.OK) & bool(own[0].typical)
        records = to_records(found.enlarged(factors), extras)
        for index, (item, final) in enumerate(zip(read, (sure | (factors == 1)).tolist(), strict=True)):
            if final or not reduced:
                pieces.append(Piece(item.key, count=1, data=records[index].tobytes()))
            else:
                again.append(item)
    return pieces + (fit_stills(models, fitter, extras, batch_size, again, reduced=False) if again else [])


def _decoded(
    items: list[Item], models: Mapping[str, PersonModel], reduced: bool, unread: list[Piece]
) -> Iterator[tuple[Item, Tensor, int]]:
    """Each item with its grey image and that image's reduction. Failures are added to `unread`."""
    for item in items:
        framing = models[item.person.name].framing if reduced else 0
        try:
            yield (
                item,
                *read_reduced(Path(item.image), min(ENOUGH, AIMED_UNIT / framing) if framing else ENOUGH),
            )
        except InputError as error:
            unread.append(Piece(item.key, fault=str(error)))
