"""Frames that take a face's size away: the papers' (Asthana et al. 2011, section 4.1), and the face frame."""

import torch
from torch import Tensor

from facegp.geometry.markup import Markup
from facegp.geometry.similarity import Similarity

# With the head tilted back the nose tip reaches the eye line, and the vertical unit would vanish.
SMALLEST_VERTICAL_UNIT = 0.15  # of the horizontal one

TYPICAL_ANCHORS = ((-0.5, -0.38), (0.5, -0.38), (0.0, 0.04), (-0.29, 0.38), (0.29, 0.38))


def normalise(points: Tensor, markup: Markup) -> tuple[Tensor, Tensor]:
    """Upright points [..., N, 2] to the normalisation vector [..., 2] and point vector [..., N, 2].

    Equations 15 and 16: the nose tip is the origin, x is in distances between the outer eye corners,
    and y in distances from the eye line to the nose tip.
    """
    left_eye, right_eye, nose = markup.anchor_points(points).unbind(-2)[:3]
    horizontal = (right_eye - left_eye)[..., 0].abs().clamp_min(1e-6)
    vertical = (nose - (left_eye + right_eye) / 2)[..., 1]
    units = torch.stack([horizontal, vertical.maximum(SMALLEST_VERTICAL_UNIT * horizontal)], -1)
    return units, (points - nose[..., None, :]) / units[..., None, :]


def denormalise(units: Tensor, normalised: Tensor) -> Tensor:
    """Points [..., N, 2] about the nose tip, from `normalise`'s two vectors (Algorithm 2, steps 5 to 7)."""
    return normalised * units[..., None, :]


def face_frame(anchors: Tensor) -> Similarity:
    """The map from the face frame to the image, given a face's anchors [..., 5, 2].

    In the face frame a face is upright about the origin, and the unit is near the distance between the
    outer eye corners when it faces the camera. The nose swings with the pose, so it has no say.
    """
    return Similarity.between(
        anchors.new_tensor(TYPICAL_ANCHORS), anchors, anchors.new_tensor([1, 1, 0, 1, 1])
    )
