"""Images at halving resolutions, and crops from them that do not alias."""

import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d

from facegp.geometry.similarity import Similarity
from facegp.geometry.warp import pixel_grid, sample

LARGEST_STEP = 1.5  # source pixels between a crop's samples, before the next octave takes over


class Pyramid:
    """Images [B, C, H, W], either uint8 or floating point in 0..1. Octaves are made when first needed."""

    def __init__(self, images: Tensor) -> None:
        self.octaves = [images if images.is_floating_point() else images.float().div_(255)]

    def __len__(self) -> int:
        return len(self.octaves[0])

    @property
    def size(self) -> tuple[int, int]:
        """(height, width) at full resolution."""
        return self.octaves[0].shape[2], self.octaves[0].shape[3]

    def octave(self, number: int) -> Tensor:
        """The images [B, C, h, w], halved `number` times."""
        while len(self.octaves) <= number:
            self.octaves.append(avg_pool2d(self.octaves[-1], 2, ceil_mode=True))
        return self.octaves[number]

    def crop(self, image: Tensor, to_image: Similarity, size: tuple[int, int]) -> Tensor:
        """Crops [F, C, height, width] of the images numbered `image` [F]; `to_image` maps their pixels."""
        steps = to_image.scale.detach().nan_to_num(1).clamp(1, max(self.size))
        octaves = (steps / LARGEST_STEP).log2().ceil().clamp_min(0).long()
        grid = pixel_grid(size, to_image.gain).flatten(0, 1)
        crops = grid.new_empty(len(image), self.octaves[0].shape[1], *size)
        for number in octaves.unique().tolist():
            chosen = (octaves == number).nonzero()[:, 0]
            reduced = to_image[chosen].then(enlargement(2**number, grid).inverse())
            sources = self.octave(number).index_select(0, image[chosen]).to(grid.dtype)
            crops[chosen] = sample(sources, reduced(grid).unflatten(1, size))
        return crops


def enlargement(factor: float, like: Tensor) -> Similarity:
    """The map from the pixels of an image reduced by `factor` to those of the original."""
    gain, shift = torch.tensor([[factor, 0], [(factor - 1) / 2] * 2]).to(like)
    return Similarity(gain, shift)
