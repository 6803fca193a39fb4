"""Fitting people whom the prior has not seen, well and badly, to learn what a right fit looks like."""

from dataclasses import dataclass

import torch
from torch import Tensor

from facegp.enrolment.modeller import Modeller
from facegp.enrolment.references import Reference
from facegp.fitting.evidence import Evidence
from facegp.fitting.fitter import Fitter, describe
from facegp.fitting.locator import Proposals
from facegp.geometry.album import Album
from facegp.geometry.frame import face_frame
from facegp.geometry.landmarks import Landmarks
from facegp.geometry.similarity import Similarity
from facegp.geometry.warp import pixel_grid
from facegp.models import chip
from facegp.tensors import Batch
from facegp.training import augmentation
from facegp.training.collection import Collection
from facegp.training.looks import Photos

MOST_PHOTOS = 16  # of one person


@dataclass(frozen=True)
class Trials(Batch):
    evidence: Evidence  # [n]
    errors: Tensor  # [n, N], in distances between the outer eye corners; NaN where hidden
    fair: Tensor  # [n], true for a photo that is neither spoilt nor mirrored, from a proper start


def try_person(photos: Photos, collection: Collection, modeller: Modeller, fitter: Fitter) -> Trials:
    """Fit each photo but the reference as it is and thrice spoilt, a few times from a wrong start."""
    markup, device = collection.markup, photos.row.device
    points = chip.grid_to_pixels(photos.points)(photos.points)
    first = int(collection.is_reference.to(device)[photos.row].nonzero()[0])
    model = modeller([Reference(photos.chips[first], Landmarks.from_points(points[first]), markup)])

    others = torch.tensor([i for i in torch.randperm(len(points)).tolist() if i != first][:MOST_PHOTOS])
    chosen, count = others.repeat(4).to(device), len(others)
    images, truth = photos.chips[chosen], points[chosen]
    album = Album.of_batch(torch.cat([images[:count], _spoilt(images[count:].cpu()).to(images)]))
    anchors = markup.anchor_points(truth)
    anchors = fitter.inspector(album, Proposals(torch.arange(len(chosen), device=device), anchors)).anchors
    astray = 1 + count // 4
    anchors = torch.cat([anchors[:-astray], _misplaced(anchors[-astray:])])

    faces = Proposals(torch.arange(len(chosen), device=device), anchors)
    chips = describe(model, album, faces)
    fits = fitter.solve(model, chips, faces, fitter.search)
    best = fits[:, 0]
    found = best.frame.then(chips.to_image)(model.shape(best.view, best.weights)[0])
    errors = (found - truth).norm(dim=-1) / markup.eye_distance(truth)[:, None]
    visible = collection.rows.posed.visible.to(device)[photos.row[chosen]]
    fair = (faces.image < count) & (photos.row[chosen] < len(collection.examples))
    return Trials(Evidence.of(model, chips.maps, fits), errors.where(visible, torch.nan), fair)


def _spoilt(chips: Tensor) -> Tensor:
    to_face = chip.face_to_grid(chips).then(chip.grid_to_pixels(chips)).inverse()
    places = to_face(pixel_grid((chip.SIDE, chip.SIDE), chips)).expand(len(chips), -1, -1, -1)
    chips = augmentation.relight(augmentation.disguise(chips, places))
    return chips.lerp(augmentation.ruin(chips, places), augmentation.chance(0.75, len(chips)))


def _misplaced(anchors: Tensor) -> Tensor:
    frame, noise = face_frame(anchors), torch.randn(2, len(anchors), 2).to(anchors)
    slip = Similarity(anchors.new_tensor([1, 0]) + 0.15 * noise[0].clamp(-2.5, 2.5), 0.2 * noise[1])
    return frame.inverse().then(slip).then(frame)(anchors)
