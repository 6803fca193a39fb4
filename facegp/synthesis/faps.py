"""Moving a face's landmarks by MPEG-4 facial animation parameters (Algorithm 1 of the MPEG-4 paper)."""

import torch
from torch import Tensor
from torch.nn.functional import pad

from facegp.errors import InputError
from facegp.geometry.depth import generic_depth
from facegp.geometry.markup import IRISES, Markup
from facegp.synthesis import fap_fields
from facegp.synthesis.anatomy import (
    EYES,
    INNER_LIPS,
    NEEDED_CONTOURS,
    NEEDED_PARTS,
    Face,
    supports_expressions,
)
from facegp.synthesis.curves import interpolation, level_axes
from facegp.synthesis.fap_table import FAP_COUNT, FAPS

__all__ = ["FAPS", "FAP_COUNT", "displacements", "supports_expressions"]

# Lengths are in distances between the outer eye corners.
TOUCHING = 0.03  # neighbours nearer than this pull about equally
SKIN_REACH = 0.15  # a neighbour this far away pulls as hard as the skull holds
JAW_HINGE = (0.15, -1.35)  # its y below the eyes, and its z behind the nose tip


def displacements(points: Tensor, markup: Markup, values: Tensor, depth: Tensor | None = None) -> Tensor:
    """How a frontal face's points [N, 2] move, [E, N, 3], under FAP values [E, 68].

    The face may have any size and roll. Column k − 1 is FAP k in its own unit, and columns outside `FAPS`
    move nothing. z points toward the camera, in the points' units. The face's `depth` [N], by default an
    average head's, affects z alone. The motion is linear in the values until lids or lips meet.
    """
    _check(points, markup, values, depth)
    left_eye, right_eye = (points[markup.anchors[name]].mean(0) for name in ("left_eye", "right_eye"))
    levelling, size = level_axes(left_eye, right_eye)
    depth = generic_depth(points, markup) if depth is None else depth
    face = Face((points - left_eye) @ levelling / size, depth / size, markup)

    values = values.to(points)
    skin = _moved(values, _motions(face, fap_fields.skin(face)))
    moved = _uncrossed(face, skin + _moved(values, _feature_motions(face)))
    moved = skin + _following(face) @ (moved - skin)
    return size * torch.cat([moved[..., :2] @ levelling.T, moved[..., 2:]], -1)


def _check(points: Tensor, markup: Markup, values: Tensor, depth: Tensor | None) -> None:
    if not supports_expressions(markup):
        raise InputError(
            f"markup {markup.name} cannot make expressions; give it the parts {', '.join(NEEDED_PARTS)} "
            f"and the contours {', '.join(NEEDED_CONTOURS)}"
        )
    if points.shape != (markup.size, 2):
        raise InputError(f"expected points [{markup.size}, 2] of {markup.name}, got {list(points.shape)}")
    if values.ndim != 2 or values.shape[1] != FAP_COUNT:
        raise InputError(f"expected FAP values [E, {FAP_COUNT}], got {list(values.shape)}")
    if depth is not None and depth.shape != (markup.size,):
        raise InputError(f"expected depth [{markup.size}], got {list(depth.shape)}")


def _motions(face: Face, fields: dict[int, Tensor]) -> dict[int, Tensor]:
    """Fields [N] to the motions [N, 3] of a value of 1024, each in its FAP's unit and direction."""
    faps = [FAPS[number] for number in fields]
    steps = face.points.new_tensor([fap.direction for fap in faps])
    steps = steps * torch.stack([face.units[fap.unit] for fap in faps])[:, None]
    return dict(zip(fields, torch.stack(list(fields.values()))[..., None] * steps[:, None], strict=True))


def _moved(values: Tensor, motions: dict[int, Tensor]) -> Tensor:
    """[E, N, 3]: the sum of the motions, each times its value."""
    basis = torch.stack(list(motions.values()))
    chosen = values[:, [number - 1 for number in motions]] / 1024
    return (chosen @ basis.flatten(1)).unflatten(1, basis.shape[1:])


def _feature_motions(face: Face) -> dict[int, Tensor]:
    """The motions [N, 3] of the lips, jaw, eyes, brows and nose."""
    fields = fap_fields.lips(face) | fap_fields.jaw(face) | fap_fields.eyes(face)
    fields |= fap_fields.brows(face) | fap_fields.nose(face)
    motions = _motions(face, fields)

    # The jaw turns about its hinge, so what it carries swings back as it drops.
    hinge_y, hinge_z = JAW_HINGE
    lever = (face.depth - face.depth.amax() - hinge_z).clamp_min(0.5)
    swing = fields[14] * face.units["MNS"] * (hinge_y - face.points[:, 1]) / lever
    motions[3] = motions[3] + pad(swing[:, None], (2, 0))

    # The lips lie on a parabola around the teeth, so a corner slides back as it moves out.
    lip = face.depth[face.index["upper_lip"]]
    slope = 4 * ((lip[0] + lip[-1]) / 2 - lip[len(lip) // 2])
    for number in (6, 7, 53, 54):
        motions[number] = motions[number] + pad(slope * fields[number][:, None], (2, 0))

    # The iris's rim is the nearest that any markup comes to the pupil's.
    for number, iris in zip((30, 29), IRISES, strict=True):
        if face.regions[iris]:
            motions[number] = pad(fields[number][:, None] * (face.points - face[iris].mean(0)), (0, 1))
    return motions


def _uncrossed(face: Face, moved: Tensor) -> Tensor:
    """Motions [E, N, 3] in which lids and lips stop where they meet.

    Each point between the corners faces a place on the opposite rim. Where the two would pass each other,
    they give way in proportion to how far each has come.
    """
    x, y = face.points.unbind(-1)
    opposite, toward = x.new_zeros(len(x), len(x)), torch.zeros_like(x)
    for upper, lower in (*EYES, INNER_LIPS):
        for own, other, sign in ((upper, lower, 1), (lower, upper, -1)):
            rows, columns = face.index[own][1:-1], face.index[other]
            opposite[rows[:, None], columns] = interpolation(x[columns], x[rows])
            toward[rows] = sign
    room = (toward * (opposite @ y - y)).clamp_min(0)
    advance, approach = toward * moved[..., 1], -toward * (moved[..., 1] @ opposite.T)
    overlap = (advance + approach - room).relu()
    share = advance.relu() / (advance.relu() + approach.relu()).clamp_min(1e-9)
    return moved - pad((toward * overlap * share)[..., None], (1, 1))


def _following(face: Face) -> Tensor:
    """Weights [N, N] by which points outside every region follow those inside (Shepard's method).

    Hair, ears and neck follow only the jaw.
    """
    driven = face.masks(*face.regions).amax(0)
    leaders = (driven - face.masks(*IRISES).sum(0)).repeat(len(driven), 1)
    leaders[face.markup.outline] = face.masks("jaw")
    x, y = face.points.unbind(-1)
    squared = (x[:, None] - x).square() + (y[:, None] - y).square()
    pull = leaders * (SKIN_REACH**2 / (squared + TOUCHING**2)).square()
    return driven.diag() + pull * ((1 - driven) / (1 + pull.sum(1)))[:, None]
