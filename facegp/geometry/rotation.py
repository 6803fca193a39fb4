"""Head rotations. x is to the image's right, y is down and z is toward the camera.

Angles are (yaw, pitch, roll) in degrees. Positive is facing the image's right, facing up, and clockwise.
The head pitches, then yaws, then rolls about the camera's axis.
"""

import torch
from torch import Tensor
from torch.nn.functional import normalize


def rotation_from_angles(angles: Tensor) -> Tensor:
    """Angles [..., 3] to matrices [..., 3, 3] that turn column vectors."""
    (cy, cp, cr), (sy, sp, sr) = angles.deg2rad().cos().unbind(-1), angles.deg2rad().sin().unbind(-1)
    across = torch.stack([cy, sy * sp, sy * cp], -1)
    down = torch.stack([torch.zeros_like(cy), cp, -sp], -1)
    out = torch.stack([-sy, cy * sp, cy * cp], -1)
    cr, sr = cr[..., None], sr[..., None]
    return torch.stack([cr * across - sr * down, sr * across + cr * down, out], -2)


def angles_from_rotation(rotation: Tensor) -> Tensor:
    """Matrices [..., 3, 3] to angles [..., 3], with yaw within ±90°."""
    yaw = torch.atan2(-rotation[..., 2, 0], rotation[..., 2, 1:].norm(dim=-1))
    pitch = torch.atan2(rotation[..., 2, 1], rotation[..., 2, 2])
    roll = torch.atan2(rotation[..., 1, 0], rotation[..., 0, 0])
    return torch.stack([yaw, pitch, roll], -1).rad2deg()


def small_rotation(radians: Tensor) -> Tensor:
    """Exact rotations [..., 3, 3] that yaw, pitch and roll by [..., 3] to first order (Cayley's formula)."""
    yaw, pitch, roll = radians.unbind(-1)
    zero = torch.zeros_like(yaw)
    skew = torch.stack([zero, -roll, yaw, roll, zero, -pitch, -yaw, pitch, zero], -1).unflatten(-1, (3, 3))
    gain = 4 / (4 + radians.square().sum(-1))[..., None, None]
    return torch.eye(3, dtype=skew.dtype, device=skew.device) + gain * (skew + skew @ skew / 2)


def nearest_rotation(cameras: Tensor) -> tuple[Tensor, Tensor]:
    """Affine cameras [..., 2, 3] to the scales [...] and rotations [..., 3, 3] that resemble them."""
    lengths = cameras.norm(dim=-1, keepdim=True).clamp_min(1e-12)
    first, second = (cameras / lengths).unbind(-2)
    # The sum and difference of unit vectors are orthogonal, which shares the correction between the rows.
    plus, minus = normalize(first + second, dim=-1), normalize(first - second, dim=-1)
    across, down = (plus + minus) * 0.5**0.5, (plus - minus) * 0.5**0.5
    return lengths.mean((-1, -2)), torch.stack([across, down, torch.linalg.cross(across, down)], -2)
