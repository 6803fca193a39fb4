"""Attaching the references' labels to the prior's landmarks."""

import torch
from torch import Tensor

from facegp.geometry.landmarks import Landmarks
from facegp.geometry.markup import Markup
from facegp.models.attachment import NOISE, Attachment, interpolation, surface_weights
from facegp.synthesis.faps import displacements, supports_expressions

HABIT = 0.4  # the share of such a departure that recurs; the rest is noise


def attach(
    shapes: Tensor,
    labels: Landmarks,
    reliance: Tensor,
    neutral: Tensor,
    markups: tuple[Markup, Markup | None],
    parting: Tensor,
) -> Attachment:
    """Shapes [R, N, 2], their labels [R, Q] and the neutral shape [N, 2] are in the face frame.

    `reliance` [R] weighs the references. `markups` are those of the shapes and, if known, of the labels.
    `parting` [68] opens the mouth.
    """
    markup, labels_markup = markups
    say = (labels.visible * reliance[:, None])[..., None]
    say = say / say.sum(0).clamp_min(1e-9)
    if labels_markup == markup:
        weights = torch.eye(markup.size, dtype=shapes.dtype, device=shapes.device)
    else:
        noise, pairs = torch.full_like(neutral[:, 0], NOISE), zip(shapes, labels.points, strict=True)
        carried = torch.stack([p + interpolation(shape, p, noise) @ (neutral - shape) for shape, p in pairs])
        weights = surface_weights(*_parted(neutral, (say * carried).sum(0), markups, parting), markup)
    return Attachment(weights, (say * (labels.points - weights @ shapes)).sum(0), labels.visible.any(0))


def labelling_habits(attachment: Attachment, shapes: Tensor, labels: Landmarks, shares: Tensor) -> Tensor:
    """[V, Q, 2], how labels depart from the attachment at each view, by the references' `shares` [R, V].

    People label a turned face by other cues than a frontal one, and do so each time.
    """
    departures = (labels.points - attachment(shapes)) * labels.visible[..., None]
    return HABIT * torch.einsum("rv,rqc->vqc", shares, departures)


def _parted(
    neutral: Tensor, queries: Tensor, markups: tuple[Markup, Markup | None], parting: Tensor
) -> tuple[Tensor, Tensor]:
    """Both sets of points with the lips apart, so that neither lip takes the other for a neighbour."""
    markup, labels_markup = markups
    if not supports_expressions(markup):
        return neutral, queries
    opening = displacements(neutral, markup, parting[None])[0, :, :2]
    # A point goes with the nearest landmark. Closed lips coincide, so they are set a little apart first.
    ajar = neutral + 0.15 * (opening - markup.anchor_points(opening)[3:].mean(0))
    moves = (-(queries[:, None] - ajar).square().sum(-1) / (2 * 0.015**2)).softmax(1) @ opening
    if labels_markup is not None:
        moves = _lips_by_name(moves, queries, neutral, opening, markup, labels_markup)
    return neutral + opening, queries + moves


def _lips_by_name(
    moves: Tensor, queries: Tensor, neutral: Tensor, opening: Tensor, markup: Markup, labels_markup: Markup
) -> Tensor:
    """Where both markups name a lip, its points move with it, however near the other lip they are."""
    for lip in ("upper_inner_lip", "lower_inner_lip"):
        leaders, followers = markup.contours.get(lip), labels_markup.contours.get(lip, [])[1:-1]
        if leaders and followers:
            across = (queries[followers, None, 0] - neutral[leaders, 0]).square()
            followed = (-across / (2 * 0.05**2)).softmax(1) @ opening[leaders]
            moves = moves.index_copy(0, torch.tensor(followers, device=moves.device), followed)
    return moves


def mirrored_in(labels: Landmarks, shapes: Tensor, markup: Markup, labels_markup: Markup | None) -> Landmarks:
    """Labels [R, Q] in which a point that every reference hides is placed opposite its partner."""
    missing = ~labels.visible.any(0)
    if labels_markup is None or not missing.any():
        return labels
    noise, opposite = torch.full_like(shapes[0, :, 0], NOISE), labels[:, labels_markup.mirror_order]
    weights = [interpolation(s, points, noise) for s, points in zip(shapes, opposite.points, strict=True)]
    reflected = torch.stack(weights) @ shapes[:, markup.mirror_order]
    points = torch.where(missing[:, None], reflected, labels.points)
    return Landmarks(points, labels.visible | (missing & opposite.visible))
