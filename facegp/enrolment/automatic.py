"""Choosing and labelling a reference when the user has no labels."""

from collections.abc import Iterable, Iterator

import torch
from torch import Tensor

from facegp.batching import in_batches
from facegp.errors import InputError
from facegp.fitting.annotations import Annotations, Verdict
from facegp.fitting.fitter import Fitter
from facegp.geometry.album import BATCH, BATCH_PIXELS, Album
from facegp.geometry.markup import RIMS, Markup
from facegp.models.cohort import Cohort
from facegp.prior import Prior
from facegp.synthesis.poses import aligned

FURTHEST_TURN = 25.0  # degrees
LEAST_CONFIDENCE = 0.15  # the typical model's is not calibrated, and errs low


def choose_reference(
    images: Iterable[Tensor], prior: Prior, labeller: Fitter, name: str
) -> tuple[int, Tensor]:
    """Of grey images [1, H, W], the most frontal, neutral and open-eyed: its index and landmarks [N, 2]."""
    if not prior.looks:
        raise InputError(f"{name} has no labels, and this prior has seen no images; label a frontal photo")
    best, least = None, torch.inf
    for index, found in enumerate(_fitted(images, prior, labeller)):
        turn = found.angles[:2].norm()
        if found.verdict > Verdict.DOUBTFUL or found.confidence < LEAST_CONFIDENCE or turn > FURTHEST_TURN:
            continue
        gaps = _gaps(aligned(found.shape, prior.shapes.mean, prior.markup), prior.markup)
        usual = _gaps(prior.shapes.mean, prior.markup)
        shut, agape = (usual - gaps)[:2].relu().sum(), (gaps - usual)[2:].relu().sum()
        small = (1 - found.unit / 64).relu()
        # The typical model's likeness is minus its surprise, which blur and cover raise.
        flaws = float(turn / 10 + 30 * shut + 15 * agape + 3 * small - 4 * found.likeness)
        if flaws < least:
            best, least = (index, found.shape), flaws
    if best is None:
        raise InputError(
            f"{name} shows no clear frontal face to label; give a frontal photo, with its labels"
        )
    return best


def _fitted(images: Iterable[Tensor], prior: Prior, labeller: Fitter) -> Iterator[Annotations]:
    for some in in_batches(images, Tensor.numel, BATCH_PIXELS, BATCH):
        album = Album.of(some, lambda batch: batch.to(prior.shapes.mean.device))
        found = labeller.annotate(Cohort.of([prior.typical] * len(some)), album)
        yield from (found[index] for index in range(len(some)))


def _gaps(shape: Tensor, markup: Markup) -> Tensor:
    """[4], how far the two eyes, the lips and the inner lips are open; 0 where the markup cannot tell."""
    heights = [[shape[markup.contours.get(name, [0]), 1].mean() for name in rim] for rim in RIMS]
    return torch.stack([lower - upper for upper, lower in heights])
