"""Chips: upright square crops of one size around faces, on which all features are computed.

Places on a chip are grid coordinates, which run from −1 to 1 across it at every resolution.
"""

from dataclasses import dataclass
from typing import Self

from torch import Tensor

from facegp.geometry.album import Album
from facegp.geometry.frame import face_frame
from facegp.geometry.pyramid import Pyramid
from facegp.geometry.similarity import Similarity
from facegp.tensors import Batch

SIDE = 128  # pixels
UNIT = 56.0  # pixels to a face-frame unit
RAISED = 0.12  # units by which the face lies above the centre, to leave room for an open jaw


@dataclass(frozen=True)
class Chips(Batch):
    pixels: Tensor  # [F, C, side, side], in 0..1
    to_image: Similarity  # [F], from grid coordinates

    @classmethod
    def cut(cls, images: Pyramid | Album, image: Tensor, anchors: Tensor, side: int = SIDE) -> Self:
        """Chips from the images numbered `image` [F], around the faces with these anchors [F, 5, 2]."""
        to_image = face_to_grid(anchors).inverse().then(face_frame(anchors))
        pixels_to_image = grid_to_pixels(anchors, side).inverse().then(to_image)
        return cls(images.crop(image, pixels_to_image, (side, side)), to_image)


def face_to_grid(like: Tensor) -> Similarity:
    scale = 2 * UNIT / SIDE
    return Similarity(like.new_tensor([scale, 0]), like.new_tensor([0, -RAISED * scale]))


def grid_to_pixels(like: Tensor, side: int = SIDE) -> Similarity:
    return Similarity(like.new_tensor([side / 2, 0]), like.new_full((2,), (side - 1) / 2))
