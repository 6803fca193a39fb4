"""A person's references in the face frame, and the neutral face that they show."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor

from facegp.enrolment.attaching import attach, mirrored_in
from facegp.enrolment.references import Portrait
from facegp.geometry.landmarks import Landmarks
from facegp.geometry.markup import Markup
from facegp.models.attachment import Attachment
from facegp.prior import Prior
from facegp.synthesis.poses import alignment

# A reference is taken as neutral and frontal while it is within the first distance of that, and is fully
# corrected from the second: small differences are the person's own. Root-mean-square face-frame units.
UNPOSING = (0.02, 0.04)
HALF_AS_GOOD = 0.055  # labels this far from frontal say half as much about other poses


@dataclass(frozen=True)
class Sitting:
    shapes: Tensor  # [R, N, 2], the prior's landmarks
    labels: Landmarks  # [R, Q]
    mirrored: Landmarks  # [R, Q], the same with hidden points placed opposite their partners
    markup: Markup | None  # of the labels
    direct: bool  # whether the shapes are the labels themselves
    reliance: Tensor  # [R]
    neutral: Tensor  # [N, 2]

    @classmethod
    def of(cls, portraits: Sequence[Portrait], prior: Prior) -> Self:
        on_grids = Landmarks.from_points(torch.stack([portrait.shape for portrait in portraits]))
        frames = alignment(on_grids, prior.shapes.mean, prior.markup)
        shapes, labels = frames(on_grids.points), Landmarks.stack([portrait.labels for portrait in portraits])
        labels, markup = replace(labels, points=frames(labels.points)), portraits[0].markup
        neutrals, reliance = neutralise(shapes, prior)
        neutral = (neutrals * (reliance / reliance.sum())[:, None, None]).sum(0)
        mirrored, direct = mirrored_in(labels, shapes, prior.markup, markup), all(p.direct for p in portraits)
        return cls(shapes, labels, mirrored, markup, direct, reliance, neutral)

    def attachment(self, markup: Markup, parting: Tensor) -> Attachment | None:
        """Of the labels to the shapes, which are in `markup`. The FAP values `parting` [68] part the lips."""
        if self.direct:
            return None
        return attach(self.shapes, self.mirrored, self.reliance, self.neutral, (markup, self.markup), parting)


def neutralise(shapes: Tensor, prior: Prior) -> tuple[Tensor, Tensor]:
    """References' shapes [R, N, 2] without their turn or smile, and how far each can be relied on [R]."""
    statistics = prior.shapes
    amounts = (shapes - statistics.mean).flatten(1) @ statistics.unposing.T
    posing = (amounts @ statistics.displacements.flatten(1)).view_as(shapes)
    size = posing[:, prior.markup.inner].square().sum(-1).mean(-1).add(1e-12).sqrt()
    amount = ((size - UNPOSING[0]) / (UNPOSING[1] - UNPOSING[0])).clamp(0, 1)
    return shapes - amount[:, None, None] * posing, 1 / (1 + (size / HALF_AS_GOOD) ** 2)
