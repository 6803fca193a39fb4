"""Finding the face that an image's labels belong to, with the prior's landmarks on it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from facegp.batching import in_batches
from facegp.enrolment.checks import Sighting
from facegp.fitting.fitter import Fitter
from facegp.fitting.locator import Faces
from facegp.geometry.album import BATCH, BATCH_PIXELS, Album
from facegp.geometry.spline import spline_weights
from facegp.models.cohort import Cohort
from facegp.prior import Prior


@dataclass(frozen=True)
class Sought:
    image: Tensor  # [1, H, W], grey
    points: Tensor  # [Q, 2], its visible labels
    is_sure: Callable[[Sighting], bool]  # whether a face is the labelled one, so that no smaller is sought


def labelled_faces(sought: Sequence[Sought], prior: Prior, labeller: Fitter) -> list[Sighting | None]:
    """For each image, the first face that it is sure of; failing that, the nearest to its labels, if any."""
    batches = in_batches(sought, lambda each: each.image.numel(), BATCH_PIXELS, BATCH)
    return [face for batch in batches for face in _in_one_album(batch, prior, labeller)]


def _in_one_album(sought: list[Sought], prior: Prior, labeller: Fitter) -> list[Sighting | None]:
    device = prior.shapes.mean.device
    album = Album.of([each.image for each in sought], lambda batch: batch.to(device))
    seen: list[list[Sighting]] = [[] for _ in sought]
    wanted = torch.ones(len(album), dtype=torch.bool, device=device)
    for faces, _ in labeller.sweeps(album, wanted):
        if faces is None or not len((faces := faces[faces.odds > labeller.inspector.threshold]).image):
            continue
        faces = labeller.inspector(album, faces)
        contours = _contours(album, faces, prior, labeller)
        for index, anchors, own in zip(faces.image.tolist(), faces.anchors, contours, strict=True):
            if wanted[index]:
                like = sought[index].points
                seen[index].append(face := Sighting(anchors.to(like), own.to(like)))
                if sought[index].is_sure(face):
                    seen[index], wanted[index] = [face], False
    return [_nearest(faces, each.points) for faces, each in zip(seen, sought, strict=True)]


def _contours(album: Album, faces: Faces, prior: Prior, labeller: Fitter) -> Tensor:
    """[F, N, 2]"""
    if prior.looks:
        return labeller.fit(Cohort.of([prior.typical] * len(album)), album, faces, labeller.search).shape
    return spline_weights(prior.typical.anchors[0], prior.shapes.mean, smoothing=1.0) @ faces.anchors


def _nearest(faces: list[Sighting], points: Tensor) -> Sighting | None:
    return min(faces, key=lambda face: float(face.remoteness(points).detach()), default=None)
