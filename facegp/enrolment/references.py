"""Reading a reference: its face, the prior's landmarks on it, and the user's labels beside them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from facegp.enrolment.checks import Sighting, fault
from facegp.errors import InputError
from facegp.fitting.fitter import Fitter
from facegp.fitting.locator import Faces, Proposals
from facegp.geometry.frame import face_frame
from facegp.geometry.landmarks import Landmarks
from facegp.geometry.markup import Markup
from facegp.geometry.pyramid import Pyramid
from facegp.geometry.spline import spline_weights
from facegp.models.chip import Chips, grid_to_pixels
from facegp.models.person import PersonModel
from facegp.prior import Prior
from facegp.synthesis.poses import alignment

# How far, in face-frame units, a label may be from the prior's point of the same number and still be it.
SAME_INNER, SAME_OUTLINE = 0.2, 0.45


@dataclass(frozen=True)
class Reference:
    image: Tensor  # [1, H, W], grey: uint8, or floating point in 0..1
    landmarks: Landmarks  # [Q]
    markup: Markup | None = None  # if it is known
    name: str = "the reference"  # for messages
    required: bool = True  # if not, it is passed over where its face cannot be made out


@dataclass(frozen=True)
class Portrait:
    """A reference on its chip."""

    chip: Chips  # [1]
    shape: Tensor  # [N, 2], the prior's landmarks, on the grid
    labels: Landmarks  # [Q], on the grid
    markup: Markup | None  # of the labels: as declared, or the prior's if they prove to follow it
    direct: bool  # whether `shape` is the labels themselves
    framing: float  # the face-frame unit, as a share of the image's shorter side


def portray(reference: Reference, prior: Prior, labeller: Fitter) -> Portrait:
    """Raises `InputError` for labels that do not lie on a face."""
    like, markup = prior.shapes.mean, reference.markup
    labels, pyramid = reference.landmarks.to(like), Pyramid(reference.image[None].to(like.device))
    if markup is not None and markup.size != labels.size:
        raise InputError(
            f"{reference.name} has {labels.size} points, but markup {markup.name} has {markup.size}; "
            "name the right markup, or leave markup= out"
        )
    if not labels.visible.any():
        raise InputError(f"{reference.name} has no visible point; label at least one")

    face = _labelled_face(reference.name, labels, markup, pyramid, prior, labeller)
    if markup is None and _follows(labels, face.contours, prior.markup):
        markup = prior.markup
    direct = markup == prior.markup and not (prior.relabel and prior.looks)
    if markup == prior.markup and not _follows(labels, face.contours, prior.markup, tolerance=2):
        raise InputError(
            f"the labels of {reference.name} are not all in the order of markup {prior.markup.name}; "
            "correct them, or leave markup= out"
        )
    shape = completed(labels, face.contours) if direct else face.contours
    chip = Chips.cut(pyramid, labels.visible.new_zeros(1).long(), prior.markup.anchor_points(shape)[None])
    to_grid = chip.to_image[0].inverse()
    framing = float(face_frame(face.anchors.detach()).scale) / min(pyramid.size)
    return Portrait(
        chip, to_grid(shape), Landmarks(to_grid(labels.points), labels.visible), markup, direct, framing
    )


def refitted(portrait: Portrait, model: PersonModel, labeller: Fitter) -> Portrait:
    """The portrait with the landmarks that the person's own model finds on it."""
    if portrait.direct:
        return portrait
    pyramid, to_pixels = Pyramid(portrait.chip.pixels), grid_to_pixels(portrait.shape)
    anchors = to_pixels(model.markup.anchor_points(portrait.shape))[None]
    face = labeller.inspector(pyramid, Proposals(anchors.new_zeros(1).long(), anchors))
    return replace(
        portrait, shape=to_pixels.inverse()(labeller.fit(model, pyramid, face, labeller.search).shape[0])
    )


def completed(labels: Landmarks, guide: Tensor) -> Tensor:
    """Labels [N] as points [N, 2], the hidden ones carried over from a like shape [N, 2]."""
    if labels.visible.all():
        return labels.points
    seen = labels.visible
    moves = spline_weights(guide[seen], guide, smoothing=0.1) @ (labels.points - guide)[seen]
    return torch.where(seen[:, None], labels.points, guide + moves)


def sightings(pyramid: Pyramid, prior: Prior, labeller: Fitter) -> Iterator[Sighting]:
    """The faces in one image, the largest first."""
    image, known = torch.zeros(1, dtype=torch.long, device=prior.shapes.mean.device), None
    for sweep in range(len(labeller.locator.sweeps(pyramid.size))):
        if len((proposals := labeller.locator(pyramid, image, sweep)).image):
            faces = labeller.inspector.confirmed(pyramid, proposals, known)
            known = faces if known is None else Faces.cat([known, faces])
            for index in (faces.odds > labeller.inspector.threshold).nonzero():
                face = labeller.inspector(pyramid, faces[index])
                yield Sighting(face.anchors[0], _contours(pyramid, face, prior, labeller))


def _contours(pyramid: Pyramid, face: Faces, prior: Prior, labeller: Fitter) -> Tensor:
    if prior.looks:
        return labeller.fit(prior.typical, pyramid, face, labeller.search).shape[0]
    return spline_weights(prior.typical.anchors[0], prior.shapes.mean, smoothing=1.0) @ face.anchors[0]


def _labelled_face(
    name: str, labels: Landmarks, markup: Markup | None, pyramid: Pyramid, prior: Prior, labeller: Fitter
) -> Sighting:
    faces = []
    for face in sightings(pyramid, prior, labeller):
        if face.misplacement(labels, markup) < 1 and face.remoteness(labels.points[labels.visible]) < 1.2:
            return face
        faces.append(face)
    if not faces:
        raise InputError(
            f"no face was found in {name}; use an upright photo in which the person faces the camera"
        )
    face = min(faces, key=lambda face: float(face.remoteness(labels.points[labels.visible])))
    if cause := fault(labels, markup, face, pyramid.size):
        raise InputError(f"the labels of {name} do not lie on its face: {cause}")
    return face


def _follows(labels: Landmarks, contours: Tensor, markup: Markup, tolerance: float = 1) -> bool:
    """Whether every label is near the landmark of its number. An equal count proves nothing."""
    if labels.size != markup.size:
        return False
    limits = torch.full_like(contours[:, 0], SAME_INNER)
    limits[markup.outline] = SAME_OUTLINE
    apart = (alignment(labels, contours, markup)(labels.points) - contours).norm(dim=-1)
    apart = apart.maximum((labels.points - contours).norm(dim=-1) / 2)
    return bool((apart < tolerance * limits * markup.eye_distance(contours))[labels.visible].all())
