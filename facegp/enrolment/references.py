"""Reading a reference: its face, the prior's landmarks on it, and the user's labels beside them."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from facegp.enrolment.checks import Sighting, fault
from facegp.enrolment.sighting import Sought, labelled_faces
from facegp.errors import InputError, attempt, insist, where_sound
from facegp.fitting.fitter import Fitter
from facegp.fitting.locator import Proposals
from facegp.geometry.album import Album
from facegp.geometry.frame import face_frame
from facegp.geometry.landmarks import Landmarks
from facegp.geometry.markup import Markup
from facegp.geometry.pyramid import Pyramid
from facegp.geometry.spline import spline_weights
from facegp.models.chip import Chips, grid_to_pixels
from facegp.models.cohort import Cohort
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


def portray(references: Sequence[Reference], prior: Prior, labeller: Fitter) -> list[Portrait | InputError]:
    """Each reference's portrait, or why it has none, such as labels that do not lie on a face."""
    like = prior.shapes.mean
    references = [replace(each, landmarks=each.landmarks.to(like)) for each in references]
    sought = [attempt(_sought, reference) for reference in references]
    faces = where_sound(lambda sound: labelled_faces(sound, prior, labeller), sought)
    return [attempt(_portrait, *pair, prior) for pair in zip(references, faces, strict=True)]


def _sought(reference: Reference) -> Sought:
    labels, markup = reference.landmarks, reference.markup
    if markup is not None:
        markup.check_size(labels.size, reference.name)
    if not len(points := labels.points[labels.visible]):
        raise InputError(f"{reference.name} has no visible point; label at least one")
    return Sought(
        reference.image,
        points,
        lambda face: bool(face.misplacement(labels, markup) < 1 and face.remoteness(points) < 1.2),
    )


def _portrait(reference: Reference, sighting: Sighting | InputError | None, prior: Prior) -> Portrait:
    labels, markup = reference.landmarks, reference.markup
    pyramid = Pyramid(reference.image[None].to(labels.points.device))
    if (face := insist(sighting)) is None:
        raise InputError(
            f"no face was found in {reference.name}; "
            "use an upright photo in which the person faces the camera"
        )
    if cause := fault(labels, markup, face, pyramid.size):
        raise InputError(f"the labels of {reference.name} do not lie on its face: {cause}")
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


def usable(references: Sequence[Reference], outcomes: Sequence[Portrait | InputError]) -> list[Portrait]:
    """One person's portraits, the required ones first. Raises `InputError` unless they can make a model."""
    if not references:
        raise InputError("a person's model needs at least one labelled reference")
    first = references[0]
    for other in references:
        if other.landmarks.size != first.landmarks.size:
            raise InputError(
                f"{first.name} has {first.landmarks.size} points and {other.name} has "
                f"{other.landmarks.size}; label one person's references in one markup"
            )
    portraits: list[Portrait] = []
    for reference, outcome in sorted(zip(references, outcomes, strict=True), key=lambda p: not p[0].required):
        if isinstance(outcome, InputError) and portraits and not reference.required:
            warnings.warn(f"the model learns nothing from a correction: {outcome}", stacklevel=2)
        else:
            portraits.append(insist(outcome))
    return portraits


def refitted(portrait: Portrait, model: PersonModel, labeller: Fitter) -> Portrait:
    """The portrait with the landmarks that the person's own model finds on it."""
    if portrait.direct:
        return portrait
    album, to_pixels = Album.of_batch(portrait.chip.pixels), grid_to_pixels(portrait.shape)
    anchors = to_pixels(model.markup.anchor_points(portrait.shape))[None]
    face = labeller.inspector(album, Proposals(anchors.new_zeros(1).long(), anchors))
    found = labeller.fit(Cohort.of([model]), album, face, labeller.search)
    return replace(portrait, shape=to_pixels.inverse()(found.shape[0]))


def completed(labels: Landmarks, guide: Tensor) -> Tensor:
    """Labels [N] as points [N, 2], the hidden ones carried over from a like shape [N, 2]."""
    if labels.visible.all():
        return labels.points
    seen = labels.visible
    moves = spline_weights(guide[seen], guide, smoothing=0.1) @ (labels.points - guide)[seen]
    return torch.where(seen[:, None], labels.points, guide + moves)


def _follows(labels: Landmarks, contours: Tensor, markup: Markup, tolerance: float = 1) -> bool:
    """Whether every label is near the landmark of its number. An equal count proves nothing."""
    if labels.size != markup.size:
        return False
    limits = torch.full_like(contours[:, 0], SAME_INNER)
    limits[markup.outline] = SAME_OUTLINE
    apart = (alignment(labels, contours, markup)(labels.points) - contours).norm(dim=-1)
    apart = apart.maximum((labels.points - contours).norm(dim=-1) / 2)
    return bool((apart < tolerance * limits * markup.eye_distance(contours))[labels.visible].all())
