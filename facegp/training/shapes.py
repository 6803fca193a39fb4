"""The statistics of shape in a prior."""

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from facegp.geometry.landmarks import Landmarks
from facegp.geometry.markup import Markup
from facegp.geometry.mesh import signed_areas, triangulate
from facegp.models.nrsfm import reconstruct
from facegp.prior import ShapeStatistics
from facegp.synthesis.poses import PoseRegression, ShapePairs

POOLING = 0.5  # the share of a view's covariance that comes from all views
BETWEEN_VIEWS = 0.05  # the share of the views' own spread that is added, so that they meet
LEAST_DEVIATION = 0.01  # of a smooth field that is always allowed, for when there are few examples
REACH_MARGIN = (12.0, 18.0)  # degrees of yaw and pitch beyond the training poses that still fit well
EDGE_ON = 0.3  # the share of its frontal area below which a part begins to turn away
MOST_FOR_3D = 1500


def view_means(values: Tensor, view: Tensor, count: int) -> Tensor:
    """Values [M, ...] to each view's mean [count, ...], which is zero for one without rows."""
    members = one_hot(view, count).T.to(values)
    return ((members / members.sum(1, keepdim=True).clamp_min(1)) @ values.flatten(1)).view(
        count, *values.shape[1:]
    )


def shape_statistics(
    rows: ShapePairs, is_reference: Tensor, regression: PoseRegression, markup: Markup, modes: int
) -> ShapeStatistics:
    pairs, count, mean = rows[~is_reference], len(regression), rows.frontal[is_reference].mean(0)
    displacements = view_means(pairs.posed.points - pairs.frontal, pairs.view, count)
    residuals = torch.zeros_like(pairs.frontal)
    for view in pairs.view.unique().tolist():
        own = pairs.view == view
        residuals[own] = pairs.posed.points[own] - regression.at(view, pairs.frontal[own], markup)[0]
    deviations = rows.posed.points - mean - displacements[rows.view]

    between = displacements.flatten(1)
    shared = BETWEEN_VIEWS * between.T @ between / count + _smooth_field(mean)
    variety = _covariances(deviations, rows.view, count)
    sample = rows.posed[torch.randperm(len(rows.view))[:MOST_FOR_3D]]
    views = Landmarks.from_points(torch.cat([mean[None], sample.with_nan()]))
    shape3d = reconstruct(views, markup, modes=10)
    turns = shape3d.fit(views.points, views.visible).angles[:, :2]
    reach = turns.quantile(turns.new_tensor([0.005, 0.995]), 0)
    hidden = view_means((~rows.posed.visible).float(), rows.view, count)
    return ShapeStatistics(
        mean=mean,
        displacements=displacements,
        departures=_modes(_covariances(residuals, pairs.view, count) + shared, modes),
        variety=_modes(variety + shared, modes + 12),
        unposing=_unposing(between, variety[0] + _smooth_field(mean)),
        seen=(1 - hidden) * _facing(mean, mean + displacements, markup),
        shape3d=shape3d,
        reach=reach + reach.new_tensor([[-1], [1]]) * reach.new_tensor(REACH_MARGIN),
    )


def _facing(frontal: Tensor, views: Tensor, markup: Markup) -> Tensor:
    """[V, N], falling to 0 where the mesh around an inner point of the views [V, N, 2] turns edge-on."""
    triangles = triangulate(frontal)
    around = one_hot(triangles, len(frontal)).sum(1).to(frontal)
    kept = (
        signed_areas(views, triangles) @ around / (signed_areas(frontal, triangles) @ around).clamp_min(1e-9)
    )
    kept[:, markup.outline] = 1  # it is labelled on the silhouette, which is always in view
    return (kept / EDGE_ON).clamp(0, 1)


def _covariances(deviations: Tensor, view: Tensor, count: int) -> Tensor:
    """[V, 2N, 2N], each shrunk toward the pooled one, and the more so if it has few rows."""
    flat = deviations.flatten(1)
    pooled = flat.T @ flat / len(flat)
    own = [flat[view == index] for index in range(count)]
    blended = [(rows.T @ rows + 10 * pooled) / (len(rows) + 10) for rows in own]
    return torch.stack(blended).lerp(pooled, POOLING)


def _smooth_field(mean: Tensor) -> Tensor:
    """[2N, 2N], the covariance of small displacements that neighbours share."""
    nearness = (-torch.cdist(mean, mean).square() / (2 * 0.25**2)).exp()
    return LEAST_DEVIATION**2 * torch.kron(nearness, torch.eye(2, dtype=mean.dtype, device=mean.device)) / 4


def _modes(covariances: Tensor, count: int) -> Tensor:
    variances, directions = torch.linalg.eigh(covariances)
    return (directions * variances.clamp_min(0).sqrt()[:, None]).flip(-1)[..., :count].unflatten(1, (-1, 2))


def _unposing(displacements: Tensor, identity: Tensor) -> Tensor:
    """The posterior mean of amounts c ~ N(0, 0.3·I) in: shape − mean = c·displacements + identity."""
    noise = identity.double() + LEAST_DEVIATION**2 * torch.eye(
        len(identity), dtype=identity.dtype, device=identity.device
    )
    moves = displacements.double()
    return torch.linalg.solve(moves.T @ moves + noise / 0.3, moves, left=False).to(identity)
