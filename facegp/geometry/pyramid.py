"""Images at halving resolutions, and crops from them that do not alias."""

import torch
from torch import Tensor
from torch.nn.functional import grid_sample, pad

from facegp.batching import in_slices
from facegp.geometry.similarity import Similarity
from facegp.tensors import joined

LARGEST_STEP = 1.5  # source pixels between a crop's samples, before the next octave takes over
CPU_PIXELS, GPU_PIXELS = 2**21, 2**27  # converted at once; on a CPU, as many as stay in the cache


class Pyramid:
    """Images [B, C, H, W], either uint8 or floating point in 0..1. Octaves are made when first needed."""

    def __init__(self, images: Tensor) -> None:
        self.octaves = [images]

    def __len__(self) -> int:
        return len(self.octaves[0])

    @property
    def size(self) -> tuple[int, int]:
        """(height, width) at full resolution."""
        return self.octaves[0].shape[2], self.octaves[0].shape[3]

    def octave(self, number: int, images: Tensor | None = None) -> Tensor:
        """The images [B, C, h, w] in 0..1, or those numbered `images`, halved `number` times."""
        while len(self.octaves) <= number:
            finer = self.octaves[-1]
            self.octaves.append(joined([_reduced(some, 1) for some in finer.split(_group(finer))]))
        return _reduced(_selected(self.octaves[number], images), 0)

    def crop(self, image: Tensor, to_image: Similarity, size: tuple[int, int]) -> Tensor:
        """Crops [F, C, height, width] of the images numbered `image` [F]; `to_image` maps their pixels."""
        steps = to_image.scale.detach().nan_to_num(1).clamp(1, max(self.size))
        octaves = (steps / LARGEST_STEP).log2().ceil().clamp_min(0).long()
        if not len(image):
            return steps.new_zeros(0, self.octaves[0].shape[1], *size)
        crops, places = [], []
        for number in octaves.unique().tolist():
            places.append(chosen := (octaves == number).nonzero()[:, 0])
            crops += self._crops(number, image[chosen], to_image[chosen], size)
        return joined(crops) if len(places) == 1 else torch.cat(crops)[torch.cat(places).argsort()]

    def _crops(self, number: int, image: Tensor, to_image: Similarity, size: tuple[int, int]) -> list[Tensor]:
        """From one octave. Only the region under the crops is converted, so a large frame costs no more."""
        made, (height, width), like = min(number, len(self.octaves) - 1), size, to_image.gain
        to_octave = to_image.then(enlargement(2**number, like).inverse())
        corners = to_octave(like.new_tensor([[0, 0], [width, 0], [0, height], [width, height]])).detach()
        last = like.new_tensor([(side - 1) >> number for side in self.size[::-1]])
        low, high = corners.nan_to_num().flatten(0, 1).floor().clamp_min(0).minimum(last).aminmax(dim=0)
        left, top, right, bottom = (torch.cat([low, high + 2]).long() << (number - made)).tolist()
        region = self.octaves[made][..., top:bottom, left:right]
        to_region = Similarity(to_octave.gain, to_octave.shift - low)

        def cut(some: slice) -> Tensor:
            pixels = _reduced(_selected(region, image[some]), number - made)
            return _resampled(pixels.to(like), to_region[some], size)

        return in_slices(cut, len(image), _group(region))


def _group(images: Tensor) -> int:
    return max(1, (CPU_PIXELS if images.is_cpu else GPU_PIXELS) // images.shape[1:].numel())


def _selected(images: Tensor, numbers: Tensor | None) -> Tensor:
    if numbers is None or torch.equal(numbers, torch.arange(len(images), device=numbers.device)):
        return images
    return images.index_select(0, numbers)


def _reduced(images: Tensor, halvings: int) -> Tensor:
    """Bytes or fractions [B, C, H, W] as fractions, halved so many times."""
    values = images if images.is_floating_point() else images.float()
    for _ in range(halvings):
        values = _halved(values)
    return values if images.is_floating_point() else values.mul_(1 / 255)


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


def inside(points: Tensor, sizes: Tensor) -> Tensor:
    """Whether points [F, N, 2] lie in images whose (width, height) are `sizes` [F, 2]: [F, N]."""
    return ((points >= -0.5) & (points <= sizes[:, None] - 0.5)).all(-1)
