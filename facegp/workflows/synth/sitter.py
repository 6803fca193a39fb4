"""A labelled colour photo that can be drawn at any pose and expression."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from facegp.annotator import to_grey
from facegp.enrolment.attaching import attach, mirrored_in
from facegp.enrolment.modeller import Modeller
from facegp.enrolment.references import Reference, portray
from facegp.errors import insist
from facegp.geometry.depth import generic_depth
from facegp.geometry.landmarks import Landmarks
from facegp.geometry.markup import Markup
from facegp.geometry.pyramid import Pyramid
from facegp.geometry.rotation import rotation_from_angles
from facegp.geometry.similarity import Similarity
from facegp.models.attachment import Attachment
from facegp.synthesis.faps import displacements, supports_expressions
from facegp.synthesis.poses import alignment
from facegp.synthesis.rendering import render_views

FRAMED_UNITS = 3.2  # face-frame units across a view


@dataclass(frozen=True)
class Pose:
    shape: Tensor  # [N, 2], the prior's landmarks, in the face frame
    rotation: Tensor  # [3, 3], from the photo's own pose


@dataclass(frozen=True)
class Sitter:
    modeller: Modeller
    photo: Tensor  # [3, S, S] in 0..1, upright and centred on the face
    to_photo: Similarity  # from the face frame
    shape: Tensor  # [N, 2], the prior's landmarks, in the face frame
    attachment: Attachment  # the labels
    own_markup: Markup | None  # the labels', if they are complete enough to steer the warp themselves

    @classmethod
    def of(
        cls, image: Tensor, labels: Landmarks, markup: Markup | None, name: str, modeller: Modeller, side: int
    ) -> Self:
        """From a uint8 image [3, H, W] and its labels [Q], for views of `side` pixels."""
        prior, like = modeller.prior, modeller.prior.shapes.mean
        image = image.to(like.device)
        reference = Reference(to_grey(image[None])[0], labels, markup, name)
        portrait = insist(portray([reference], prior, modeller.labeller)[0])
        to_face = alignment(Landmarks.from_points(portrait.shape), like, prior.markup)
        shape, own = to_face(portrait.shape), portrait.markup
        on_face = Landmarks(to_face(portrait.labels.points), portrait.labels.visible)
        markups = prior.markup, own
        given = mirrored_in(on_face[None], shape[None], *markups)
        attachment = attach(shape[None], given, like.new_ones(1), shape, markups, modeller.parting)

        to_photo = Similarity(like.new_tensor([side / FRAMED_UNITS, 0]), like.new_tensor([0.5, 0.55]) * side)
        to_image = to_photo.inverse().then(to_face.inverse()).then(portrait.chip.to_image[0])
        photo = Pyramid(image[None]).crop(like.new_zeros(1).long(), to_image[None], (side, side))[0]
        steers = own is not None and supports_expressions(own) and bool(attachment.placed.all())
        return cls(modeller, photo, to_photo, shape, attachment, own if steers else None)

    def regressed(self, view: int) -> Pose:
        """At one of the prior's views. The regression starts from the shape as it is, so a smile stays."""
        prior = self.modeller.prior
        shape = prior.regression.at(view, self.shape[None], prior.markup)[0][0] if view else self.shape
        before, after = prior.shapes.shape3d.fit(torch.stack([self.shape, shape])).rotation
        return Pose(shape, after @ before.T)

    def turned(self, yaw: float, pitch: float) -> Pose:
        """Turned by so many degrees, with an average head's depth."""
        head = torch.cat([self.shape, generic_depth(self.shape, self.modeller.prior.markup)[:, None]], 1)
        rotation, centre = rotation_from_angles(head.new_tensor([yaw, pitch, 0])), head.mean(0)
        return Pose(((head - centre) @ rotation.T + centre)[:, :2], rotation)

    def draw(self, pose: Pose, faps: Tensor) -> tuple[Tensor, Tensor]:
        """The view [3, S, S] in 0..1 with FAP values [68], and its labels [Q, 2] in pixels."""
        markup, source, target = self.modeller.prior.markup, self.shape, pose.shape
        if self.own_markup is not None:
            markup, source, target = self.own_markup, self.attachment(source), self.attachment(target)
        textures = None
        if faps.any():
            target = target + displacements(source, markup, faps[None])[0] @ pose.rotation[:2].T
            textures = self.modeller.textures
        side = self.photo.shape[-1]
        drawn = self.to_photo(source), self.to_photo(target)[None]
        [view] = render_views(self.photo, *drawn, markup, (side, side), textures)
        return view, self.to_photo(target if self.own_markup is not None else self.attachment(target))


def as_bytes(view: Tensor) -> Tensor:
    return (255 * view).clamp(0, 255).round().byte().cpu()
