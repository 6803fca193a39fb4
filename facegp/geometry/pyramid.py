"""Images at halving resolutions, and crops from them that do not alias."""

import torch
from torch import Tensor
from torch.nn.functional import grid_sample, pad

from facegp.geometry.similarity import Similarity

LARGEST_STEP = 1.5  # source pixels between a crop's samples, before the next octave takes over
COPIED_PIXELS = 2**24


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

    def octave(self, number: int, images: Tensor | None = None) -> Tensor:
        """The images [B, C, h, w], or those numbered `images`, halved `number` times."""
        while len(self.octaves) <= number:
            self.octaves.append(_halved(self.octaves[-1]))
        whole = self.octaves[number]
        if images is None or torch.equal(images, torch.arange(len(whole), device=images.device)):
            return whole
        return whole.index_select(0, images)

    def crop(self, image: Tensor, to_image: Similarity, size: tuple[int, int]) -> Tensor:
        """Crops [F, C, height, width] of the images numbered `image` [F]; `to_image` maps their pixels."""
        steps = to_image.scale.detach().nan_to_num(1).clamp(1, max(self.size))
        octaves = (steps / LARGEST_STEP).log2().ceil().clamp_min(0).long()
        crops, places = [], []
        for number in octaves.unique().tolist() or [0]:
            # Crops that share an image each take a copy of it, so only so many are cut at once.
            most = max(len(self), COPIED_PIXELS // self.octave(number)[0].numel())
            for chosen in (octaves == number).nonzero()[:, 0].split(most):
                reduced = to_image[chosen].then(enlargement(2**number, to_image.gain).inverse())
                crops.append(_resampled(self.octave(number, image[chosen]).to(steps.dtype), reduced, size))
                places.append(chosen)
        return crops[0] if len(crops) == 1 else torch.cat(crops)[torch.cat(places).argsort()]


def _halved(images: Tensor) -> Tensor:
    """The mean of each 2×2 block, as `avg_pool2d` with `ceil_mode` gives it, several times faster."""
    if images.shape[2] % 2 or images.shape[3] % 2:
        images = pad(images, (0, images.shape[3] % 2, 0, images.shape[2] % 2), mode="replicate")
    rows = images[:, :, ::2] + images[:, :, 1::2]
    return (rows[..., ::2] + rows[..., 1::2]).mul_(0.25)


def _resampled(images: Tensor, to_image: Similarity, size: tuple[int, int]) -> Tensor:
    """The grid is one wide product of (y, 1) with a row's step and start: a narrow one is much slower."""
    gain, (height, width) = to_image.gain, size
    to_grid = 2 / gain.new_tensor(images.shape[:1:-1])
    across = torch.arange(width, dtype=gain.dtype, device=gain.device)[:, None]
    start = ((to_image.shift + 0.5) * to_grid - 1)[:, None] + across * (gain * to_grid)[:, None]
    step = (torch.stack([-gain[:, 1], gain[:, 0]], 1) * to_grid).repeat(1, width)
    down = pad(torch.arange(height, dtype=gain.dtype, device=gain.device)[:, None], (0, 1), value=1)
    grid = down.expand(len(gain), -1, -1).bmm(torch.stack([step, start.flatten(1)], 1))
    return grid_sample(images, grid.view(-1, height, width, 2), padding_mode="border", align_corners=False)


def enlargement(factor: float, like: Tensor) -> Similarity:
    """The map from the pixels of an image reduced by `factor` to those of the original."""
    gain, shift = like.new_tensor([[factor, 0], [(factor - 1) / 2] * 2])
    return Similarity(gain, shift)


def inside(points: Tensor, size: tuple[int, int]) -> Tensor:
    """Whether points [..., 2] lie in an image of this (height, width): [...]."""
    x, y = (points + 0.5).unbind(-1)
    return (x >= 0) & (y >= 0) & (x <= size[1]) & (y <= size[0])
