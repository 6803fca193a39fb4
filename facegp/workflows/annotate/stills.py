"""Fitting photos, decoded no larger than their faces need."""

from collections.abc import Iterator
from pathlib import Path

import torch
from torch import Tensor

from facegp.annotator import BATCH_PIXELS, Annotator
from facegp.errors import InputError
from facegp.fitting.annotations import Verdict
from facegp.io.images import read_reduced
from facegp.io.journal import Piece
from facegp.models import chip
from facegp.workflows.annotate.plan import Item
from facegp.workflows.annotate.records import to_records

# Pixels to a face-frame unit after reduction: what is aimed for, and below which detail would be lost.
AIMED_UNIT, LEAST_UNIT = 0.9 * chip.UNIT, 0.7 * chip.UNIT
ENOUGH = 2500  # pixels on the shorter side; searching a larger photo whole would take gigabytes
NO_BOX = (torch.nan,) * 4


def fit_stills(
    annotator: Annotator, items: list[Item], extras: tuple[str, ...], reduced: bool = True
) -> list[Piece]:
    """A photo is taken to be framed as the reference is. If that fails it, it is read again, larger."""
    pieces: list[Piece] = []
    again, framing = [], annotator.model.framing if reduced else 0
    for batch in _decoded(items, min(ENOUGH, AIMED_UNIT / framing) if framing else ENOUGH, pieces):
        read, images, reductions = zip(*batch, strict=True)
        factors = torch.tensor(reductions)
        boxes = (torch.tensor([item.box or NO_BOX for item in read]) + 0.5) / factors[:, None] - 0.5
        found = annotator.annotate(images, boxes).to("cpu")
        sure = (found.unit >= LEAST_UNIT) & (found.verdict == Verdict.OK) & bool(annotator.model.typical)
        records = to_records(found.enlarged(factors), extras)
        for index, (item, final) in enumerate(zip(read, (sure | (factors == 1)).tolist(), strict=True)):
            if final or not reduced:
                pieces.append(Piece(item.key, count=1, data=records[index].tobytes()))
            else:
                again.append(item)
    return pieces + (fit_stills(annotator, again, extras, reduced=False) if again else [])


def _decoded(
    items: list[Item], shortest: float, unread: list[Piece]
) -> Iterator[list[tuple[Item, Tensor, int]]]:
    """Batches of (item, grey image, its reduction), of bounded size. Failures are added to `unread`."""
    batch, pixels = [], 0
    for item in items:
        try:
            image, reduction = read_reduced(Path(item.image), shortest)
            batch.append((item, image, reduction))
            pixels += image.numel()
        except InputError as error:
            unread.append(Piece(item.key, fault=str(error)))
        if pixels > BATCH_PIXELS / 2:
            yield batch
            batch, pixels = [], 0
    if batch:
        yield batch
