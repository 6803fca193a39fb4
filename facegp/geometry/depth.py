"""The depth of an average head, under any markup's frontal points."""

import torch
from torch import Tensor

from facegp.geometry.markup import Markup
from facegp.geometry.spline import spline_weights

# Half of the neutral head of ICT-FaceKit (Li et al. 2020, MIT licence), about the nose tip and in distances
# between the outer eye corners. The anchors come first. Printed by tools/sample_head_depth.py.
HEAD = (
    (0.500, -0.339, -0.501), (0.000, 0.000, 0.000), (0.284, 0.440, -0.323), (0.000, 0.894, -0.296),
    (0.342, 0.821, -0.482), (0.642, 0.549, -0.778), (0.778, 0.097, -0.957), (0.826, -0.367, -1.055),
    (0.000, -0.374, -0.262), (0.000, 0.180, -0.169), (0.207, -0.319, -0.434), (0.434, -0.389, -0.416),
    (0.000, 0.324, -0.138), (0.000, 0.536, -0.170), (0.000, 0.418, -0.201), (0.669, -0.048, -0.559),
    (0.335, -1.028, -0.464), (0.652, -1.206, -1.068), (0.622, -0.511, -0.508), (0.236, 0.024, -0.321),
    (0.649, 0.227, -0.604), (0.755, -0.295, -0.784), (0.714, 0.098, -0.675), (0.179, 0.047, -0.155),
    (0.120, 0.120, -0.220), (0.000, 0.096, -0.025), (0.000, -0.850, -0.320), (0.592, -1.100, -0.791),
    (0.000, -1.342, -0.663), (0.000, -0.221, -0.152), (0.177, -0.038, -0.270), (0.364, -0.258, -0.400),
    (0.786, -0.918, -1.043), (0.000, 0.608, -0.238), (0.479, 0.528, -0.475), (0.175, 0.331, -0.198),
    (0.147, 0.785, -0.264), (0.185, -0.556, -0.274), (0.216, 0.430, -0.313), (0.177, 0.486, -0.223),
    (0.214, 0.401, -0.243), (0.599, 0.076, -0.490), (0.307, -0.005, -0.346), (0.426, -0.758, -0.408),
)  # fmt: skip
JAW = slice(3, 8)  # the rows from the chin up to the ear
DEEPEST = -1.4  # the middle of the skull, where the silhouette of hair and ears lies
OUTLINE_REACH = 0.2  # how far from the head's jaw line an outline point is still taken to be on it


def generic_depth(points: Tensor, markup: Markup) -> Tensor:
    """Depths [..., N] of a frontal face's points [..., N, 2], in their units, at any size and roll.

    z points toward the camera and is zero at the nose tip.
    """
    head = points.new_tensor(HEAD)
    anchors = head[[0, 0, 1, 2, 2], :2] * head.new_tensor([[-1, 1], [1, 1], [1, 1], [-1, 1], [1, 1]])
    on_head = spline_weights(markup.anchor_points(points), points, smoothing=1.0) @ anchors
    on_head[..., markup.outline, :] = _onto_jaw(on_head[..., markup.outline, :], head[JAW, :2])
    return surface_depth(on_head, head).clamp(DEEPEST, 0) * markup.eye_distance(points)[..., None]


def surface_depth(points: Tensor, half: Tensor) -> Tensor:
    """Depths [..., N] at points [..., N, 2] of the symmetric surface through samples [M, 3] of one half."""
    whole = torch.cat([half, half * half.new_tensor([-1, 1, 1])])
    weights = spline_weights(whole[:, :2], points.reshape(-1, 2), smoothing=1e-4)
    return (weights @ whole[:, 2]).view(points.shape[:-1])


def _onto_jaw(points: Tensor, jaw: Tensor) -> Tensor:
    """The head is steep at its edge, so a wider or narrower jaw must not read its depth off the slope."""
    line = torch.nn.functional.interpolate(jaw.T[None], 41, mode="linear", align_corners=True)[0].T
    line = torch.cat([line, line * line.new_tensor([-1, 1])])
    distance, nearest = (points[..., None, :] - line).norm(dim=-1).min(-1)
    return torch.lerp(points, line[nearest], (2 - distance / OUTLINE_REACH).clamp(0, 1)[..., None])
