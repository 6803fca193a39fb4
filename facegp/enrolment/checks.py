"""Whether labels lie on a face, and if not, why. Lengths are in face-frame units."""

from dataclasses import dataclass

import torch
from torch import Tensor

from facegp.geometry.frame import face_frame
from facegp.geometry.landmarks import Landmarks
from facegp.geometry.markup import CORNERS, Markup

ANCHORS_AGREE = 0.19  # mean distance from the detector's
ON_CONTOURS = 0.045  # median distance from the contours, for labels of the usual kind
NEAR_FACE = 1.8  # median distance from the centre, for labels of any kind
TELLING = 12  # fewer labels could fall on the contours by chance


@dataclass(frozen=True)
class Sighting:
    """A face in an image, in pixels."""

    anchors: Tensor  # [5, 2]
    contours: Tensor  # [N, 2], the prior's landmarks

    def remoteness(self, points: Tensor) -> Tensor:
        """The median distance of points [Q, 2] from the face's centre."""
        return face_frame(self.anchors).inverse()(points).norm(dim=-1).median()

    def misplacement(self, labels: Landmarks, markup: Markup | None) -> Tensor:
        """For labels [..., Q]: below 1 where they surely belong to this face."""
        unit = face_frame(self.anchors).scale
        if markup is not None:
            apart = (markup.anchor_points(labels.with_nan()) - self.anchors)[..., CORNERS, :].norm(dim=-1)
            if apart.isfinite().any():
                return apart.nanmean(-1) / unit / ANCHORS_AGREE
        points = labels.points[..., labels.visible.reshape(-1, labels.size)[0], :]
        points = points[..., :: 1 + points.shape[-2] // 100, :]
        return torch.cdist(points, self._dense_contours()).amin(-1).median(-1).values / unit / ON_CONTOURS

    def _dense_contours(self) -> Tensor:
        """The landmarks, and places a third of the way to each one's two nearest neighbours."""
        nearest = torch.cdist(self.contours, self.contours).topk(3, largest=False).indices
        return self.contours[:, None].lerp(self.contours[nearest], 1 / 3).flatten(0, 1)


def fault(labels: Landmarks, markup: Markup | None, face: Sighting, size: tuple[int, int]) -> str | None:
    """Why labels [Q] do not belong to this face in an image of this (height, width), with the remedy."""
    as_given, seen = float(face.misplacement(labels, markup).detach()), labels.points[labels.visible]
    if as_given < 1:
        return None
    unit = face_frame(face.anchors).scale
    plausible = markup is None and bool(face.remoteness(seen) < NEAR_FACE)
    if plausible and len(seen) < TELLING:
        return None

    scores = {}
    for cause, tries in _mistakes(labels.points, unit, size).items():
        spread = tries[:, labels.visible].std(1).norm(dim=-1) / unit
        tried = face.misplacement(Landmarks(tries, labels.visible.expand(len(tries), -1)), markup)
        scores[cause] = float(tried.where(spread > 0.3, torch.inf).amin()) * (1 + 0.05 * (len(tries) > 1))
    cause = min(scores, key=scores.__getitem__)
    # Labels of an unknown kind may lie anywhere near the face, so only a far better reading refuses them.
    convincing = min(0.95, as_given / 1.7) if len(seen) >= 3 * TELLING else min(0.7, as_given / 2.5)
    if scores[cause] < (convincing if plausible else 1):
        return cause
    if plausible:
        return None
    if markup is not None and face.misplacement(labels, None) < 1.3:
        return f"they are not in the order of markup {markup.name}; correct it, or leave markup= out"
    return "they may belong to another image; check the pairing, or label this one"


def _mistakes(points: Tensor, unit: Tensor, size: tuple[int, int]) -> dict[str, Tensor]:
    """For each common mistake, the ways [n, Q, 2] to undo it on points [Q, 2]."""
    (height, width), (x, y) = size, points.unbind(-1)
    scales = torch.logspace(-4, 4, 801, 2, dtype=points.dtype, device=points.device)[:, None, None]
    steps = torch.linspace(-0.8, 0.8, 33, dtype=points.dtype, device=points.device) * unit
    single = {
        "x and y seem to be swapped; give x first": (y, x),
        "y seems to run upward; measure it down from the top": (x, height - 1 - y),
        "they seem to belong to a mirrored copy; flip the image or the labels": (width - 1 - x, y),
        "they seem to be fractions of the image's size; give pixels": (x * width, y * height),
        "they seem to ignore the photo's EXIF rotation; label it as a viewer shows it": (width - 1 - y, x),
        "they seem to ignore the photo's EXIF rotation; label it upright": (y, height - 1 - x),
        "they seem to belong to an upside-down copy; label it upright": (width - 1 - x, height - 1 - y),
    }
    return {cause: torch.stack(axes, -1)[None] for cause, axes in single.items()} | {
        "they seem to belong to a resized copy; use the image that was labelled": points * scales,
        "they seem to belong to another image or a cropped copy; use the image that was labelled": (
            points + torch.cartesian_prod(steps, steps)[:, None]
        ),
    }
