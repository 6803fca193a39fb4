"""Where a data set's labellers put each point, given the prior's landmarks, and how much they vary.

All of it is learnt from the whole set by medians, so no person's own labels are trusted.
Lengths are in face-frame units.
"""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from facegp.geometry.landmarks import Landmarks
from facegp.geometry.markup import Markup
from facegp.models.attachment import Attachment, surface_weights

# What is assumed before any labels are seen: each point's own slip, and its part's, which has this reach.
SLIP, DRIFT, DRIFT_REACH = 0.015, 0.03, 0.25
OUTLINE_LOOSENESS = 2.0
ASSUMED_IMAGES = 30  # the weight of that assumption
ASSUMED_SHARE = 0.3  # and the least share that it keeps, since a set is judged by what it taught
TRUSTED = 0.85  # the share of the images, the least odd, that the variation is learnt from


@dataclass(frozen=True)
class Expectation:
    attachment: Attachment  # from the prior's landmarks to the labels
    typical: Tensor  # [Q, 2], the labels on the prior's mean face
    covariance: Tensor  # [2, Q, Q], of the departures in x and in y

    @classmethod
    def learn(cls, shapes: Tensor, labels: Landmarks, mean: Tensor, markup: Markup, same: bool) -> Self:
        """From landmarks [M, N, 2] of `markup` and labels [M, Q], which are the `same` points or not."""
        points, placed = labels.with_nan(), labels.visible.any(0)
        if same:
            weights = torch.eye(markup.size).to(mean)
        else:
            weights = surface_weights(shapes.median(0).values, _median(points), markup)
        departures = points - weights @ shapes
        if same:  # the prior then has a vote, so that even one image can be checked
            departures = torch.cat([departures, torch.zeros_like(departures[:1]).expand(2, -1, -1)])
        attachment = Attachment(weights, _median(departures), placed)
        typical = attachment(mean)

        on_outline = torch.cdist(typical, mean).argmin(1)[:, None].eq(torch.tensor(markup.outline)).any(1)
        looseness = torch.where(on_outline, OUTLINE_LOOSENESS, 1).to(mean)
        nearness = (-torch.cdist(typical, typical).square() / (2 * DRIFT_REACH**2)).exp()
        assumed = (SLIP**2 * torch.eye(len(typical)) + DRIFT**2 * nearness) * looseness.outer(looseness)
        first = cls(attachment, typical, assumed.expand(2, -1, -1))

        departures = (points - attachment(shapes)).nan_to_num()
        oddness = torch.stack(
            [first.oddness(*pair).amax() for pair in zip(departures, labels.visible, strict=True)]
        )
        trusted = oddness.argsort()[: int(TRUSTED * len(oddness))]
        trusted = trusted[oddness[trusted] < 3 * oddness.median()]
        seen = labels.visible[trusted].sum(0).clamp_min(1).sqrt()
        scaled = (departures[trusted] / seen[:, None]).permute(2, 1, 0)
        share = max(ASSUMED_SHARE, ASSUMED_IMAGES / (ASSUMED_IMAGES + len(trusted)))
        return cls(attachment, typical, (scaled @ scaled.mT).lerp(first.covariance, share))

    def oddness(self, departures: Tensor, visible: Tensor) -> Tensor:
        """[Q]: how far each point is from where the other points' departures [Q, 2] put it, in deviations.

        The model's own errors move whole parts together, so they count for little here.
        """
        precision = self.covariance[:, visible][:, :, visible].inverse()
        pulls = (precision @ departures[visible].T[..., None])[..., 0]
        lengths = (pulls.square() / precision.diagonal(dim1=1, dim2=2)).sum(0).sqrt()
        return torch.zeros_like(departures[:, 0]).masked_scatter(visible, lengths)

    def remoteness(self, departures: Tensor) -> Tensor:
        """[Q]: each point's own departure [Q, 2], in deviations."""
        return (departures.square() / self.covariance.diagonal(dim1=1, dim2=2).T).sum(1).sqrt()


def _median(points: Tensor) -> Tensor:
    """[Q, 2] of [M, Q, 2], in which NaN is hidden."""
    return points.nanmedian(0).values.nan_to_num()
