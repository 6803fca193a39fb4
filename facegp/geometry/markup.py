"""What each point of a labelling scheme means."""

from dataclasses import dataclass

import torch
from torch import Tensor

from facegp.errors import InputError
from facegp.geometry.landmarks import Landmarks

ANCHORS = ("left_eye", "right_eye", "nose", "left_mouth", "right_mouth")


@dataclass(frozen=True)
class Markup:
    """A labelling scheme. Left and right are the image's, not the subject's.

    The anchors are the outer eye corners, the nose tip and the mouth corners. Each is the mean of the
    listed points, so a scheme that lacks one can stand in for it.
    """

    name: str
    size: int
    parts: dict[str, list[int]]
    outline: list[int]
    mirror_pairs: list[list[int]]
    anchors: dict[str, list[int]]

    def __post_init__(self) -> None:
        if missing := [name for name in ANCHORS if not self.anchors.get(name)]:
            raise InputError(f"markup {self.name} lacks the anchors {', '.join(missing)}; list their points")
        paired = [index for pair in self.mirror_pairs for index in pair]
        for group in (*self.parts.values(), *self.anchors.values(), self.outline, paired):
            if wrong := [i for i in group if not isinstance(i, int) or not 0 <= i < self.size]:
                raise InputError(
                    f"markup {self.name} names point {wrong[0]}; its points run from 0 to {self.size - 1}"
                )
        if any(len(pair) != 2 for pair in self.mirror_pairs) or len(set(paired)) != len(paired):
            raise InputError(f"markup {self.name} must give each point at most one mirror partner")

    @property
    def mirror_order(self) -> list[int]:
        """For each point, the one that takes its place in a mirror."""
        partners = {a: b for pair in self.mirror_pairs for a, b in (pair, pair[::-1])}
        return [partners.get(index, index) for index in range(self.size)]

    @property
    def inner(self) -> list[int]:
        """The points that are not on the outline."""
        return sorted(set(range(self.size)) - set(self.outline))

    def anchor_points(self, points: Tensor) -> Tensor:
        """Points [..., N, 2 or 3] to anchors [..., 5, 2 or 3], in the order of `ANCHORS`."""
        return torch.stack([points[..., self.anchors[name], :].mean(-2) for name in ANCHORS], -2)

    def eye_distance(self, points: Tensor) -> Tensor:
        """Points [..., N, 2] to the distance [...] between the outer eye corners."""
        anchors = self.anchor_points(points)
        return (anchors[..., 1, :] - anchors[..., 0, :]).norm(dim=-1)

    def mirrored(self, landmarks: Landmarks, width: int = 1) -> Landmarks:
        """The labels of an image `width` pixels wide, after it is flipped left to right."""
        x, y = landmarks.points[..., self.mirror_order, :].unbind(-1)
        return Landmarks(torch.stack([width - 1 - x, y], -1), landmarks.visible[..., self.mirror_order])
