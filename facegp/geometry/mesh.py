"""Triangle meshes over landmarks."""

import math

import torch
from scipy.spatial import Delaunay
from torch import Tensor


def triangulate(points: Tensor) -> Tensor:
    """Delaunay triangles [T, 3] of points [N, 2], each with a positive `signed_areas`.

    The points are joggled, so that coincident ones, such as closed lips, all become vertices.
    """
    simplices = Delaunay(points.detach().cpu().double().numpy(), qhull_options="QJ").simplices
    triangles = torch.as_tensor(simplices, dtype=torch.long, device=points.device)
    backward = signed_areas(points.detach(), triangles) < 0
    return torch.where(backward[:, None], triangles.flip(1), triangles)


def surround(points: Tensor, count: int = 12, reach: float = 4.0) -> Tensor:
    """Points [..., N, 2] followed by a ring of `count` more, so that a mesh covers the background too.

    The ring's radius is `reach` times the points' root-mean-square distance from their centre.
    """
    centre = points.mean(-2, keepdim=True)
    radius = (points - centre).square().sum(-1, keepdim=True).mean(-2, keepdim=True).add(1e-12).sqrt()
    angles = torch.arange(count, dtype=points.dtype, device=points.device) * (2 * math.pi / count)
    return torch.cat([points, centre + reach * radius * torch.stack([angles.cos(), angles.sin()], -1)], -2)


def signed_areas(points: Tensor, triangles: Tensor) -> Tensor:
    """Areas [..., T] of triangles [T, 3] over points [..., N, 2]. A folded triangle's is negative."""
    a, b, c = points[..., triangles, :].unbind(-2)
    return ((b - a)[..., 0] * (c - a)[..., 1] - (b - a)[..., 1] * (c - a)[..., 0]) / 2


def barycentric_maps(points: Tensor, triangles: Tensor) -> Tensor:
    """For each triangle, the matrix [..., T, 3, 3] from (x, y, 1) to its corners' weights.

    A triangle without area gives its corners a third each.
    """
    corners = points[..., triangles, :]
    (xb, yb), (xc, yc) = corners.roll(-1, -2).unbind(-1), corners.roll(-2, -2).unbind(-1)
    edges = torch.stack([yb - yc, xc - xb, (xb - xc) * yc - (yb - yc) * xc], -1)
    doubled = 2 * signed_areas(points, triangles)[..., None, None]
    flat = doubled.abs() <= 1e-6 * edges[..., :2].square().sum((-1, -2), keepdim=True)
    return torch.where(flat, edges.new_tensor([0, 0, 1 / 3]), edges / torch.where(flat, 1, doubled))
