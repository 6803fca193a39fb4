"""Measuring real views beside synthetic ones, and learning the gap between them."""

from dataclasses import dataclass

import torch
from torch import Tensor

from facegp.enrolment.views import render_chips, rendered_frames
from facegp.fitting.locator import Inspector, Proposals
from facegp.geometry.landmarks import Landmarks
from facegp.geometry.pyramid import Pyramid
from facegp.geometry.similarity import Similarity
from facegp.io.images import read_grey
from facegp.models import chip
from facegp.models.appearance import Subspace
from facegp.models.descriptor import Descriptor
from facegp.prior import Looks
from facegp.tensors import Batch
from facegp.training import augmentation
from facegp.training.collection import Collection
from facegp.training.shapes import view_means


@dataclass(frozen=True)
class Photos(Batch):
    """The rows of a collection that show one person."""

    row: Tensor  # [n]
    chips: Tensor  # [n, 1, S, S]
    points: Tensor  # [n, N, 2], on the grid


@dataclass(frozen=True)
class Measurements(Batch):
    view: Tensor  # [n]
    person: Tensor  # [n]
    informative: Tensor  # [n], false where the real view is the reference itself
    real: list[Tensor]  # for each level, jets [n, K, 3, D], in half precision
    synthetic: list[Tensor]
    anchor_offsets: Tensor  # [n, 5, 2], from the markup's anchors to the detector's


def photographed(collection: Collection) -> dict[int, list[int]]:
    """For each person, their examples that have an image, as their frontal one has."""
    people: dict[int, list[int]] = {}
    for index, example in enumerate(collection.examples):
        if example.image and collection.examples[int(collection.reference[index])].image:
            people.setdefault(int(collection.rows.person[index]), []).append(index)
    return people


def load_photos(collection: Collection, examples: list[int]) -> Photos:
    markup, each = collection.markup, []
    for index in examples:
        points, image = collection.points[index : index + 1], collection.examples[index].image
        assert image is not None
        cut = chip.Chips.cut(Pyramid(read_grey(image)[None]), torch.tensor([0]), markup.anchor_points(points))
        each.append(Photos(torch.tensor([index]), cut.pixels, cut.to_image.inverse()(points)))
    photos = Photos.cat(each)
    if len(collection.reference) == len(collection.examples):
        return photos
    mirrored = markup.mirrored(Landmarks.from_points(photos.points)).points
    return Photos.cat(
        [photos, Photos(photos.row + len(collection.examples), photos.chips.flip(-1), mirrored)]
    )


def measure(
    photos: Photos,
    collection: Collection,
    displacements: Tensor,
    descriptor: Descriptor,
    inspector: Inspector,
    relit: float,
) -> Measurements:
    """Jets of each photo, and of its reference rendered at its view. `relit` is the share to relight."""
    rows, markup = collection.rows.to(photos.row.device)[photos.row], collection.markup
    references = collection.reference.to(photos.row.device)[photos.row]
    expected, rendered = rows.frontal + displacements[rows.view], torch.empty_like(photos.chips)
    for source in (references == photos.row).nonzero()[:, 0]:
        own = references == photos.row[source]
        rendered[own] = render_chips(photos.chips[source], photos.points[source], expected[own], markup)
    chosen = augmentation.chance(relit, len(rendered)).to(rendered)
    real = photos.chips.lerp(augmentation.relight(photos.chips.cpu()).to(rendered), chosen)

    def jets(chips: Tensor, shapes: Tensor, frames: Similarity) -> list[Tensor]:
        return [descriptor.jets(*level, shapes, frames).half() for level in enumerate(descriptor(chips))]

    frames = Similarity.between(rows.posed.points, photos.points)
    to_pixels, anchors = frames.then(chip.grid_to_pixels(expected)), markup.anchor_points(rows.posed.points)
    proposals = Proposals(torch.arange(len(real), device=real.device), to_pixels(anchors))
    return Measurements(
        view=rows.view,
        person=rows.person,
        informative=references != photos.row,
        real=jets(real, rows.posed.points, frames),
        synthetic=jets(rendered, expected, rendered_frames(expected)),
        anchor_offsets=to_pixels.inverse()(inspector(Pyramid(photos.chips), proposals).anchors) - anchors,
    )


def learn_looks(measured: Measurements, views: int, modes: int) -> list[Looks]:
    return [
        _level(real.float(), synthetic.float(), measured.view, measured.informative, views, modes)
        for real, synthetic in zip(measured.real, measured.synthetic, strict=True)
    ]


def _level(
    real: Tensor, synthetic: Tensor, view: Tensor, informative: Tensor, views: int, modes: int
) -> Looks:
    # A view that only shapes show takes the mean of all, and the person's synthetic view says the rest.
    absent = (view.bincount(minlength=views) == 0)[:, None, None, None]
    real_means, synthetic_means = (view_means(jets, view, views) for jets in (real, synthetic))
    real_means, synthetic_means = (m.where(~absent, m[0]) for m in (real_means, synthetic_means))
    real, synthetic = real - real_means[view], synthetic - synthetic_means[view]
    variety = Subspace.of(real, modes + 6)

    real, synthetic, view = real[informative], synthetic[informative], view[informative]
    products = torch.stack([(real * synthetic)[:, :, 0].sum(-1), synthetic[:, :, 0].square().sum(-1)], -1)
    totals = view_means(products, view, views) * view.bincount(minlength=views)[:, None, None]
    agreement, energy = (totals + 4 * products.mean(0)).unbind(-1)  # as if each view had four typical rows
    share = (agreement / energy.clamp_min(1e-9)).clamp(0, 1).where(~absent[..., 0, 0], 1)
    gap = Subspace.of(real - share[view][..., None, None] * synthetic, modes)
    return Looks(real_means, synthetic_means, share, gap, variety)
