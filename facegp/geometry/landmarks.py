"""Points that carry their visibility with them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import Tensor


@dataclass(frozen=True)
class Landmarks:
    """Points (x, y) in pixels, y down, with the centre of the top-left pixel at (0, 0).

    A hidden point's coordinates are finite but mean nothing, so sums and gradients never meet a NaN.
    """

    points: Tensor  # [..., N, 2]
    visible: Tensor  # [..., N], bool

    def __post_init__(self) -> None:
        if self.points.shape != (*self.visible.shape, 2):
            raise ValueError(
                f"expected points [..., N, 2] and visible [..., N], "
                f"got {list(self.points.shape)} and {list(self.visible.shape)}"
            )

    @classmethod
    def from_points(cls, points: Tensor) -> Self:
        """Points [..., N, 2] in which NaN marks a hidden one."""
        visible = points.isfinite().all(-1)
        return cls(torch.where(visible[..., None], points, 0), visible)

    @classmethod
    def stack(cls, members: Sequence["Landmarks"]) -> Self:
        return cls(torch.stack([m.points for m in members]), torch.stack([m.visible for m in members]))

    @property
    def size(self) -> int:
        """The number of points, N."""
        return self.points.shape[-2]

    def with_nan(self) -> Tensor:
        """The points [..., N, 2], with NaN for the hidden ones."""
        return torch.where(self.visible[..., None], self.points, torch.nan)

    def to(self, *target: Any) -> Self:
        """Move to a device or floating-point type."""
        points = self.points.to(*target)
        return type(self)(points, self.visible.to(points.device))

    def __getitem__(self, index: Any) -> Self:
        """Index the leading dimensions."""
        return type(self)(self.points[index], self.visible[index])
