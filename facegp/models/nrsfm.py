"""Non-rigid structure from motion with a PPCA shape prior (Torresani, Hertzmann and Bregler 2008).

Lengths are in the face frame, whose unit is near the distance between the outer eye corners.
"""

from dataclasses import replace

import torch
from torch import Tensor

from facegp.errors import InputError
from facegp.geometry.depth import generic_depth
from facegp.geometry.frame import face_frame
from facegp.geometry.landmarks import Landmarks
from facegp.geometry.markup import Markup
from facegp.geometry.rotation import rotation_from_angles
from facegp.geometry.similarity import align
from facegp.models.shape3d import Pose3D, Shape3D

# Gaussian priors on each point's (x, y, z): the mean's about the generic head, and a mode's about zero.
MEAN_DEVIATION = (0.05, 0.05, 0.05)
MODE_DEVIATION = (0.03, 0.03, 0.01)
FIRST_NOISE, LEAST_NOISE = 0.02, 0.003
OUTLINE_NOISE = 4.0  # times the others': the outline slides along the silhouette
RIGID_ITERATIONS = 2


def reconstruct(
    views: Landmarks, markup: Markup, modes: int = 6, iterations: int = 6, frontal: Tensor | None = None
) -> Shape3D:
    """A 3D shape model from views [V, N], each in its own similarity frame, by EM.

    `frontal` [V] marks the frontal views, by default only the first. Their mean has zero yaw and pitch
    under the result, so with many people, mark everyone's. There are at most V modes.
    Orthographic views cannot tell a head from its mirror image in depth; the generic head, as the start
    and as the mean's prior, settles that and the depth's scale.
    """
    if views.points.ndim != 3 or views.size != markup.size or not len(views.points):
        raise InputError(
            f"expected views [V, {markup.size}, 2] of {markup.name}, got {list(views.points.shape)}"
        )
    if frontal is not None:
        views = _with_mean_first(views, frontal)
    reference, points = _in_face_frame(views, markup)
    visible = views.visible.to(points.dtype)
    generic = torch.cat([reference, generic_depth(reference, markup)[:, None]], -1)
    generic = generic - generic[markup.inner].mean(0)
    looseness = torch.ones_like(generic[:, 0])
    looseness[markup.outline] = OUTLINE_NOISE

    shape = Shape3D(generic, generic.new_zeros(0, markup.size, 3), FIRST_NOISE * looseness)
    pose = shape.fit(points, visible, steps=0)
    for iteration in range(RIGID_ITERATIONS + iterations):
        if iteration == RIGID_ITERATIONS:
            shape, pose = _first_modes(shape, pose, points, visible, min(modes, len(points) - 1))
        pose, precision = shape.refine(pose, points, visible)
        covariance = torch.linalg.inv_ex(precision).inverse
        shape = _best_basis(shape, pose, covariance, points, visible, generic)
        noise = _best_noise(shape, pose, covariance, points, visible / looseness.square(), visible.sum())
        shape = replace(shape, modes=_unlike_turning(shape), noise=noise * looseness)

    angles = shape.fit(points[:1], visible[:1]).angles[0]
    turn = rotation_from_angles(angles * angles.new_tensor([1, 1, 0]))
    return Shape3D(shape.mean @ turn.T, shape.modes @ turn.T, shape.noise)


def _with_mean_first(views: Landmarks, frontal: Tensor) -> Landmarks:
    """The views [V, N] as [1 + V, N], after the mean of those that `frontal` [V] marks."""
    if frontal.dtype != torch.bool or frontal.shape != views.visible.shape[:1] or not frontal.any():
        raise InputError(f"expected a mask [{len(views.points)}] that marks at least one frontal view")
    chosen = views[frontal]
    fullest = chosen[chosen.visible.sum(1).argmax()]
    seen = chosen.visible[..., None]
    aligned = align(chosen.points, fullest.points, chosen.visible & fullest.visible)
    mean = (aligned * seen).sum(0) / seen.sum(0).clamp_min(1)
    visible = torch.cat([chosen.visible.any(0, keepdim=True), views.visible])
    return Landmarks(torch.cat([mean[None], views.points]), visible)


def _in_face_frame(views: Landmarks, markup: Markup) -> tuple[Tensor, Tensor]:
    """The frontal view [N, 2], its hidden points taken from the other views, and all views [V, N, 2]."""
    first, seen = views[0], views.visible[..., None]
    aligned = align(views.points, first.points, views.visible & first.visible) * seen
    frontal = torch.where(seen[0], first.points, aligned.sum(0) / seen.sum(0).clamp_min(1))
    frontal = torch.where(seen.any(0), frontal, first.points[first.visible].mean(0))
    to_face = face_frame(markup.anchor_points(frontal)).inverse()
    return to_face(frontal), to_face(aligned)


def _first_modes(
    shape: Shape3D, pose: Pose3D, points: Tensor, visible: Tensor, count: int
) -> tuple[Shape3D, Pose3D]:
    """Start the modes at the principal components of what the rigid shape leaves unexplained."""
    residuals = (points - shape.landmarks(pose)[..., :2]) * visible[..., None]
    lifted = residuals @ pose.rotation[:, :2] / pose.scale.clamp_min(1e-6)[:, None, None]
    _, values, directions = torch.linalg.svd((lifted / shape.noise[:, None]).flatten(1), full_matrices=False)
    modes = (values[:count, None] * directions[:count] / len(points) ** 0.5).unflatten(1, (-1, 3))
    shape = replace(shape, modes=modes * shape.noise[:, None])
    return shape, replace(pose, weights=points.new_zeros(len(points), len(modes)))


def _best_basis(
    shape: Shape3D, pose: Pose3D, covariance: Tensor, points: Tensor, visible: Tensor, generic: Tensor
) -> Shape3D:
    """The M-step for the mean and the modes together: one linear system for each point.

    With z = (1, weights) and cameras G, it is (Σ E[zzᵀ] ⊗ GᵀG) vec(basis) = Σ E[z] ⊗ Gᵀ(point − shift)
    over the views that see the point, plus the priors' terms.
    """
    pad = torch.nn.functional.pad
    cameras, first = pose.camera[:, :2], pad(pose.weights, (1, 0), value=1)
    second = pad(covariance, (1, 0, 1, 0)) + first[:, :, None] * first[:, None]
    precision, size = visible / shape.noise.square(), 3 * first.shape[1]

    products = second[:, :, None, :, None] * (cameras.mT @ cameras)[:, None, :, None, :]
    system = (precision.T @ products.flatten(1)).view(-1, size, size)
    lifted = (points - pose.shift[:, None]) @ cameras * precision[..., None]
    target = torch.einsum("vk,vnc->nkc", first, lifted).flatten(1)

    prior = points.new_tensor(MEAN_DEVIATION + MODE_DEVIATION * len(shape.modes)) ** -2
    target = target + prior * pad(generic, (0, size - 3))
    basis = torch.linalg.solve_ex(system + prior.diag(), target).result.unflatten(1, (-1, 3)).transpose(0, 1)
    return Shape3D(basis[0], basis[1:], shape.noise)


def _best_noise(
    shape: Shape3D, pose: Pose3D, covariance: Tensor, points: Tensor, weights: Tensor, count: Tensor
) -> Tensor:
    """The M-step for the noise: the root of the expected squared residual, over `count` points."""
    residuals = (points - shape.landmarks(pose)[..., :2]).square().sum(-1)
    cameras = pose.camera[:, :2]
    spread = torch.einsum("vkl,vcd->vklcd", covariance, cameras.mT @ cameras).flatten(1)
    moments = torch.einsum("knc,lnd->klcdn", shape.modes, shape.modes).flatten(0, 3)
    return ((weights * (residuals + spread @ moments)).sum() / (2 * count)).sqrt().clamp_min(LEAST_NOISE)


def _unlike_turning(shape: Shape3D) -> Tensor:
    """The modes [K, N, 3] without any affine motion that depends on depth.

    From the front, a shear along depth looks just like a turn, and a mode that learnt one would steal
    the pose.
    """
    weights = shape.noise[:, None] ** -2
    centred = shape.mean - (weights * shape.mean).sum(0) / weights.sum()
    reading = torch.linalg.solve_ex(centred.T @ (weights * centred), (weights * centred).T).result
    return shape.modes - centred[:, 2:] * (reading[2] @ shape.modes)[:, None]
