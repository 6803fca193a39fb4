"""What fitting gives."""

from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Self

import torch
from torch import Tensor

from facegp.models.person import PersonModel
from facegp.tensors import Batch, map_tensors


class Verdict(IntEnum):
    OK = 0
    DOUBTFUL = 1
    TURNED = 2
    UNLIKE = 3
    OUTSIDE = 4
    PROFILE = 5
    NO_FACE = 6

    @property
    def status(self) -> str:
        return "ok" if self is Verdict.OK else "review" if self < Verdict.PROFILE else "no_face"

    @property
    def message(self) -> str:
        return (
            "",
            "the face does not match the model well: it may be covered, blurred or badly placed",
            "the face is turned beyond the range that the prior was trained on",
            "the face does not look like the reference: it may be someone else",
            "part of the face is outside the image",
            "the only head found is in profile, turned beyond the range that the prior was trained on",
            "no face was found",
        )[self]


@dataclass(frozen=True)
class Annotations(Batch):
    """One result for each of B images, in their pixels. The numbers are NaN where nothing was fitted."""

    points: Tensor  # [B, Q, 2], the reference's points in its order
    verdict: Tensor  # [B], of `Verdict`
    confidence: Tensor  # [B], the probability that the fit is right
    angles: Tensor  # [B, 3], yaw, pitch and roll in degrees
    depth: Tensor  # [B, Q], toward the camera
    uncertainty: Tensor  # [B, Q], the expected error; NaN if the prior is not calibrated
    visible: Tensor  # [B, Q], bool
    shape: Tensor  # [B, N, 2], the prior's landmarks
    unit: Tensor  # [B], the face's size: about the distance between the outer eye corners
    likeness: Tensor  # [B], above 0 where the person's model explains the face better than a typical one

    @classmethod
    def empty(cls, count: int, model: PersonModel) -> Self:
        def unknown(*size: int) -> Tensor:
            return model.anchors.new_full((count, *size), torch.nan)

        return cls(
            points=unknown(model.size, 2),
            verdict=torch.full((count,), Verdict.NO_FACE, device=model.anchors.device),
            confidence=model.anchors.new_zeros(count),
            angles=unknown(3),
            depth=unknown(model.size),
            uncertainty=unknown(model.size),
            visible=unknown(model.size) > 0,
            shape=unknown(model.markup.size, 2),
            unit=unknown(),
            likeness=unknown(),
        )

    def __len__(self) -> int:
        return len(self.verdict)

    def enlarged(self, factors: Tensor) -> Self:
        """In the pixels of images that are `factors` [B] times larger."""
        each = factors[:, None]
        points, shape = ((values + 0.5) * each[..., None] - 0.5 for values in (self.points, self.shape))
        lengths = {
            "depth": self.depth * each,
            "uncertainty": self.uncertainty * each,
            "unit": self.unit * factors,
        }
        return replace(self, points=points, shape=shape, **lengths)

    def blended(self, other: Self, share: Tensor) -> Self:
        """The annotations that lie `share` [B] of the way to `other`. Flags take the lesser value."""

        def blend(own: Tensor, theirs: Tensor) -> Tensor:
            if not own.is_floating_point():
                return own.minimum(theirs)
            return own.lerp(theirs, share.view(-1, *[1] * (own.ndim - 1)))

        return map_tensors(blend, self, other)

    @property
    def fitted(self) -> Tensor:
        """[B], bool"""
        return self.verdict < Verdict.PROFILE

    @property
    def status(self) -> list[str]:
        """`ok`, `review` or `no_face` for each image."""
        return [Verdict(verdict).status for verdict in self.verdict.tolist()]

    @property
    def messages(self) -> list[str]:
        return [Verdict(verdict).message for verdict in self.verdict.tolist()]


def links(verdict: Tensor, cuts: Tensor) -> Tensor:
    """[T − 1], whether a track runs on from each of T frames to the next: both are good, with no cut."""
    return (verdict[:-1] == Verdict.OK) & (verdict[1:] == Verdict.OK) & ~cuts[1:]
