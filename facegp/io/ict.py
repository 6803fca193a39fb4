"""Training shapes without photos: ICT-FaceKit's heads (Li et al. 2020, MIT licence), projected to ibug68."""

from pathlib import Path
from zipfile import BadZipFile

import numpy as np
import torch
from torch import Tensor

from facegp.errors import InputError
from facegp.geometry.landmarks import Landmarks
from facegp.geometry.rotation import rotation_from_angles
from facegp.io.datasets import Example
from facegp.io.limits import check_file

# Yaw and pitch in degrees: the six poses of Asthana et al. 2011. Left and right are the image's.
POSES = {
    "frontal": (0, 0),
    "left_22": (-22.5, 0),
    "left_45": (-45, 0),
    "right_22": (22.5, 0),
    "right_45": (45, 0),
    "up_30": (0, 30),
    "down_30": (0, -30),
}
POINTS, JAW_POINTS = 68, 17
CAMERA_DISTANCE = 150.0  # centimetres, as for a portrait
PIXELS_PER_CENTIMETRE, IMAGE_CENTRE = 12.0, 256.0


def ict(root: str | Path, people: int = 200, seed: int = 0) -> list[Example]:
    """Random identities from `root`/ict68.npz, each at every one of `POSES`."""
    if people < 1:
        raise InputError(f"people={people} gives nothing to train on; ask for at least one")
    neutral, identity, strips = _read(Path(root).expanduser() / "ict68.npz")
    generator = torch.Generator().manual_seed(seed)
    weights = torch.randn(people, len(identity), generator=generator, dtype=neutral.dtype)
    heads = neutral - neutral[:POINTS].mean(0) + torch.einsum("pk,kvc->pvc", weights, identity)
    heads[..., 1] *= -1  # ICT's y is up
    views = {view: _labelled(heads, strips, *angles) for view, angles in POSES.items()}
    return [
        Example(f"ict{person:03d}", None, Landmarks.from_points(shapes[person]), view)
        for person in range(people)
        for view, shapes in views.items()
    ]


def _labelled(heads: Tensor, strips: Tensor, yaw: float, pitch: float) -> Tensor:
    """The points [P, 68, 2] that a person would mark on heads [P, vertices, 3] at a pose.

    On the far side they mark the silhouette, which is the outermost vertex of each of `strips` [17, K].
    """
    turned = heads @ rotation_from_angles(heads.new_tensor([yaw, pitch, 0])).T
    pixels = IMAGE_CENTRE + PIXELS_PER_CENTIMETRE * turned[..., :2] / (1 - turned[..., 2:] / CAMERA_DISTANCE)
    points = pixels[:, :POINTS].clone()
    if yaw:
        far = slice(JAW_POINTS // 2 + 1, JAW_POINTS) if yaw > 0 else slice(JAW_POINTS // 2)
        candidates = pixels[:, strips[far]]
        outermost = (yaw * candidates[..., :1]).argmax(2, keepdim=True)
        points[:, far] = candidates.take_along_dim(outermost, 2)[:, :, 0]
    return points


def _read(path: Path) -> tuple[Tensor, Tensor, Tensor]:
    """The neutral head [vertices, 3], the identity modes [K, vertices, 3] and the jaw's strips [17, L]."""
    check_file(path)
    remedy = "it must hold the arrays neutral, identity and contour_candidates, with the 68 landmarks first"
    try:
        with np.load(path, allow_pickle=False) as arrays:
            neutral, identity = (torch.tensor(arrays[name]).double() for name in ("neutral", "identity"))
            strips = torch.tensor(arrays["contour_candidates"]).long()
    except (OSError, ValueError, KeyError, TypeError, EOFError, BadZipFile):
        raise InputError(f"{path} is not ICT-FaceKit's head; {remedy}") from None
    is_head = neutral.shape[1:] == (3,) and len(neutral) >= POINTS and identity.shape[1:] == neutral.shape
    if not is_head or strips.shape[:-1] != (JAW_POINTS,) or ((strips < 0) | (strips >= len(neutral))).any():
        raise InputError(f"{path} is not ICT-FaceKit's head; {remedy}")
    return neutral, identity, strips
