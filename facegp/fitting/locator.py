"""Finding faces. A locator proposes them; the inspector checks any proposal and places its anchors."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor
from torch.nn.functional import max_pool2d

from facegp.geometry.album import Album
from facegp.geometry.frame import TYPICAL_ANCHORS, face_frame
from facegp.geometry.pyramid import Pyramid, enlargement
from facegp.geometry.similarity import Similarity
from facegp.models.detector import STRIDE, UNITS, Cells, Detector
from facegp.tensors import Batch, map_tensors

INSPECTED_SIDE, INSPECTED_UNIT = 49, 17.0
UPRIGHT = 0.12  # radians
ASKEW = 0.25  # a face that is this many face-frame units from its proposal was ill framed, and is seen again


@dataclass(frozen=True)
class Proposals(Batch):
    image: Tensor  # [F], an index into the pyramid's images
    anchors: Tensor  # [F, 5, 2], roughly; `anchors_in_boxes` makes them from boxes


@dataclass(frozen=True)
class Faces(Proposals):
    odds: Tensor  # [F], the log-odds of a face
    profile: Tensor  # [F], the log-odds of a head in profile


class Locator(Protocol):
    def sweeps(self, size: tuple[int, int]) -> list[float]:
        """For an image of this (height, width), the least eye distance in pixels that each sweep finds."""

    def __call__(self, pyramid: Pyramid, images: Tensor, sweep: int) -> Proposals:
        """What one sweep finds in the grey images numbered `images` [B], likeliest first."""


def anchors_in_boxes(boxes: Tensor) -> Tensor:
    """Faces' boxes [F, 4], as (left, top, right, bottom), to rough anchors [F, 5, 2]."""
    unit = (boxes[:, 2:] - boxes[:, :2]).prod(-1).sqrt() / 1.65
    return boxes.view(-1, 2, 2).mean(1)[:, None] + unit[:, None, None] * boxes.new_tensor(TYPICAL_ANCHORS)


@dataclass(frozen=True)
class PyramidLocator:
    """Runs the detector over the octaves, the cheapest first, which hold the largest faces."""

    detector: Detector
    threshold: float = -2.5  # log-odds; low, because the inspector has the last word
    most: int = 24  # proposals for each image and octave

    def sweeps(self, size: tuple[int, int]) -> list[float]:
        return [UNITS[0] * 2 ** min(octaves) for octaves in self._octaves(size)]

    def __call__(self, pyramid: Pyramid, images: Tensor, sweep: int) -> Proposals:
        octaves = self._octaves(pyramid.size)[sweep]
        faces = Faces.cat([self._peaks(pyramid, images, octave) for octave in octaves])
        faces = faces[faces.odds.maximum(faces.profile).argsort(descending=True, stable=True)]
        return faces[~_same_face(faces, 0.3).tril(-1).any(1)]

    def _octaves(self, size: tuple[int, int]) -> list[Sequence[int]]:
        sides = [min(size) / 2**octave for octave in range(16)]
        # Half resolution shows a face 40 pixels across; the full one is swept only while that is cheap.
        finest = 0 if size[0] * size[1] <= 512 * 512 else 1
        octaves = [o for o in range(15, finest, -1) if sides[o] >= 1.6 * UNITS[0]] + [finest]
        tiny = [o for o in octaves if sides[o] <= 72] or octaves[:1]
        return [tiny, *([o] for o in octaves[len(tiny) :])]

    def _peaks(self, pyramid: Pyramid, images: Tensor, octave: int) -> Faces:
        pixels = pyramid.octave(octave, images)
        group = max(1, 2**19 // pixels[0].numel()) if pixels.is_cpu else len(images)  # stays in the cache
        cells = Cells.cat([self.detector(some) for some in pixels.split(group)])
        strength = cells.face.maximum(cells.profile)
        peaks = strength.where(strength == max_pool2d(strength, 3, 1, 1), -torch.inf).flatten(1)
        strength, cell = peaks.topk(min(self.most, peaks.shape[1]))
        row, rank = (strength > self.threshold).nonzero(as_tuple=True)
        found = map_tensors(lambda values: values.flatten(1, 2)[row, cell[row, rank]], cells)
        return Faces(images[row], enlargement(2**octave, pixels)(found.anchors), found.face, found.profile)


@dataclass(frozen=True)
class Inspector:
    """Runs the detector on an upright crop of each proposal, at the size that it knows best."""

    detector: Detector
    threshold: float = -1.0  # log-odds
    trust: float = torch.inf  # the log-odds above which a locator's own upright `Faces` need no second look

    def __call__(self, images: Pyramid | Album, proposals: Proposals) -> Faces:
        anchors = proposals.anchors
        centre = anchors.new_full((2,), INSPECTED_SIDE // 2)
        to_image = (
            Similarity(anchors.new_tensor([INSPECTED_UNIT, 0]), centre).inverse().then(face_frame(anchors))
        )
        crops = images.crop(proposals.image, to_image, (INSPECTED_SIDE, INSPECTED_SIDE))
        cells, middle = self.detector(crops), INSPECTED_SIDE // 2 // STRIDE
        face, profile, found = (
            values[:, middle - 1 : middle + 2, middle - 1 : middle + 2].flatten(1, 2)
            for values in (cells.face, cells.profile, cells.anchors)
        )
        found = (face.softmax(1)[..., None, None] * found).sum(1)
        return Faces(proposals.image, to_image(found), face.amax(1), profile.amax(1))

    def confirmed(self, images: Album, proposals: Proposals, known: Faces | None = None) -> Faces:
        """The proposals that are faces or profiles, each once, and none that is `known` already."""
        if not isinstance(proposals, Faces):
            faces = self(images, proposals)
        elif len(unsure := (~self._trusted(proposals)).nonzero()[:, 0]):
            faces = proposals.put(unsure, self(images, proposals[unsure]))
        else:
            faces = proposals
        moved = (faces.anchors - proposals.anchors).norm(dim=-1).mean(1) / face_frame(faces.anchors).scale
        if len(askew := ((moved > ASKEW) & (faces.odds > self.threshold)).nonzero()[:, 0]):
            faces = faces.put(askew, self(images, faces[askew]))
        strength = faces.odds.maximum(faces.profile)
        order = strength.argsort(descending=True, stable=True)
        faces = faces[order[strength[order] > self.threshold]]
        everything = faces if known is None else Faces.cat([known, faces])
        repeated = _same_face(everything, 0.6).tril(-1).any(1)
        return faces[~repeated[len(repeated) - len(faces.image) :]]

    def _trusted(self, faces: Faces) -> Tensor:
        """[F]. The anchors of a rolled face are much better on an upright crop."""
        return (faces.odds > self.trust) & (face_frame(faces.anchors).angle.abs() < UPRIGHT)


def _same_face(faces: Proposals, within: float) -> Tensor:
    """[F, F], true where two faces' anchors are within so many face-frame units, on average."""
    frame, flat = face_frame(faces.anchors), faces.anchors.detach().flatten(1)
    apart = torch.cdist(flat, flat) / 5**0.5
    return (faces.image[:, None] == faces.image) & (
        apart < within * frame.scale.maximum(frame.scale[:, None])
    )
