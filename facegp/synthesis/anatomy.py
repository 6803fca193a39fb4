"""A frontal face's regions and measurements, as MPEG-4 sees them, for any markup."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from facegp.geometry.markup import IRISES, RIMS, Markup
from facegp.synthesis.curves import height_at

EYES, OUTER_LIPS, INNER_LIPS = RIMS[:2], RIMS[2], RIMS[3]
NEEDED_PARTS = ("left_brow", "right_brow", "nose", "jaw")
NEEDED_CONTOURS = (*EYES[0], *EYES[1], *OUTER_LIPS)

EYEBALL_RADIUS = 0.19  # of the distance between the pupils: 12 mm of 63
SMALLEST_UNIT = 0.01  # keeps shut eyes and careless labels from dividing by zero


def supports_expressions(markup: Markup) -> bool:
    """Whether the markup says which points are the lids, lips, brows, nose and jaw."""
    return all(map(markup.parts.get, NEEDED_PARTS)) and all(map(markup.contours.get, NEEDED_CONTOURS))


def regions(markup: Markup) -> dict[str, list[int]]:
    """The points that FAPs move directly. Without inner lips, the outer ones stand for both."""
    found = {name: markup.parts[name] for name in NEEDED_PARTS}
    found |= {name: markup.contours.get(name, []) for name in (*NEEDED_CONTOURS, *IRISES)}
    for inner, outer in zip(INNER_LIPS, OUTER_LIPS, strict=True):
        found[inner] = markup.contours.get(inner) or markup.contours[outer]
    return found


@dataclass(frozen=True)
class Face:
    """An upright face whose outer eye corners are at (0, 0) and (1, 0). Left and right are the image's."""

    points: Tensor  # [N, 2]
    depth: Tensor  # [N]
    markup: Markup

    @cached_property
    def regions(self) -> dict[str, list[int]]:
        return regions(self.markup)

    @cached_property
    def index(self) -> dict[str, Tensor]:
        """`regions` as tensors, which index much faster than lists."""
        joined = torch.tensor(
            [i for region in self.regions.values() for i in region], device=self.points.device
        )
        pieces = joined.split([len(region) for region in self.regions.values()])
        return dict(zip(self.regions, pieces, strict=True))

    def __getitem__(self, region: str) -> Tensor:
        """A region's points [K, 2]."""
        return self.points.index_select(0, self.index[region])

    def masks(self, *names: str) -> Tensor:
        """[len(names), N]: one on each region's points, and zero elsewhere."""
        blank = self.points.new_zeros(len(self.points))
        return torch.stack([blank.index_fill(0, self.index[name], 1) for name in names])

    @cached_property
    def eye_centres(self) -> Tensor:
        """[2, 2]: midway between each eye's corners, which is where the pupil of a level gaze lies."""
        return torch.stack([(lid[0] + lid[-1]) / 2 for lid in (self[upper] for upper, _ in EYES)])

    @cached_property
    def eye_gaps(self) -> Tensor:
        """[2, N]: the distance from each eye's upper lid to its lower one, at every point's x."""
        x = self.points[:, 0]
        return torch.stack([height_at(self[lower], x) - height_at(self[upper], x) for upper, lower in EYES])

    @cached_property
    def nose_base(self) -> Tensor:
        """The y of the nose's lowest point."""
        return self["nose"][:, 1].amax()

    @cached_property
    def mouth_centre(self) -> Tensor:
        """[2]"""
        return (self["upper_lip"].mean(0) + self["lower_lip"].mean(0)) / 2

    @cached_property
    def chin(self) -> Tensor:
        """The y of the jaw's lowest point."""
        return self["jaw"][:, 1].amax()

    @cached_property
    def units(self) -> dict[str, Tensor]:
        """How far a FAP value of 1024 moves a point, for each FAP unit."""
        lip, pupils = self["upper_lip"], self.eye_centres[1, 0] - self.eye_centres[0, 0]
        lengths = {
            "IRISD": self.eye_gaps.amax(1).mean(),
            "ES": pupils,
            "ENS": self.nose_base - self.eye_centres[:, 1].mean(),
            "MNS": self.mouth_centre[1] - self.nose_base,
            "MW": lip[-1, 0] - lip[0, 0],
        }
        floored = torch.stack(list(lengths.values())).clamp_min(SMALLEST_UNIT)
        return dict(zip(lengths, floored, strict=True)) | {"AU": pupils * (1024e-5 * EYEBALL_RADIUS)}
