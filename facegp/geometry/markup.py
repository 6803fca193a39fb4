"""What each point of a labelling scheme means."""

from dataclasses import dataclass, field

import torch
from torch import Tensor

from facegp.errors import InputError
from facegp.geometry.landmarks import Landmarks

ANCHORS = ("left_eye", "right_eye", "nose", "left_mouth", "right_mouth")
CORNERS = [0, 1, 3, 4]  # the anchors that markups agree on; each puts the nose somewhere else
RIMS = (
    ("left_upper_lid", "left_lower_lid"),
    ("right_upper_lid", "right_lower_lid"),
    ("upper_lip", "lower_lip"),
    ("upper_inner_lip", "lower_inner_lip"),
)
IRISES = ("left_iris", "right_iris")


@dataclass(frozen=True)
class Markup:
    """A labelling scheme. Left and right are the image's, not the subject's.

    The anchors are the outer eye corners, the nose tip and the mouth corners. Each is the mean of the
    listed points, so a scheme that lacks one can stand in for it.

    Only expressions need `contours`. Those of `RIMS` run from the left corner to the right one, which
    each pair shares; those of `IRISES` are in any order.
    """

    name: str
    size: int
    parts: dict[str, list[int]]
    outline: list[int]
    mirror_pairs: list[list[int]]
    anchors: dict[str, list[int]]
    contours: dict[str, list[int]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if missing := [name for name in ANCHORS if not self.anchors.get(name)]:
            raise InputError(f"markup {self.name} lacks the anchors {', '.join(missing)}; list their points")
        paired = [index for pair in self.mirror_pairs for index in pair]
        for group in (
            *self.parts.values(),
            *self.anchors.values(),
            *self.contours.values(),
            self.outline,
            paired,
        ):
            if wrong := [i for i in group if not isinstance(i, int) or not 0 <= i < self.size]:
                raise InputError(
                    f"markup {self.name} names point {wrong[0]}; its points run from 0 to {self.size - 1}"
                )
        if any(len(pair) != 2 for pair in self.mirror_pairs) or len(set(paired)) != len(paired):
            raise InputError(f"markup {self.name} must give each point at most one mirror partner")
        self._check_contours()

    def _check_contours(self) -> None:
        known = [*(name for rim in RIMS for name in rim), *IRISES]
        if unknown := [name for name in self.contours if name not in known]:
            raise InputError(f"markup {self.name} has a contour {unknown[0]}; choose from {', '.join(known)}")
        for rim in RIMS:
            upper, lower = (self.contours.get(name, []) for name in rim)
            joined = min(len(upper), len(lower)) >= 3 and (upper[0], upper[-1]) == (lower[0], lower[-1])
            if (upper or lower) and not joined:
                raise InputError(
                    f"markup {self.name} must list {' and '.join(rim)} from the same left corner "
                    f"to the same right corner, with at least one point between"
                )

    def check_size(
        self, size: int, name: object, remedy: str = "name the right markup, or leave markup= out"
    ) -> None:
        """Refuse the labels of `name`, unless they are as many as this markup's points."""
        if size != self.size:
            raise InputError(f"{name} has {size} points, but markup {self.name} has {self.size}; {remedy}")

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
