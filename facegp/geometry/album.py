"""Images of any sizes as one batch."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from facegp.batching import grouped
from facegp.geometry.pyramid import Pyramid
from facegp.geometry.similarity import Similarity

BATCH, BATCH_PIXELS = 144, 2**25  # the most images and pixels at once on a CPU
# Images are padded to these sides, which include those of most cameras, so that few batches hold them all.
SIDES = sorted(step << doubling for step in (8, 10, 12, 15) for doubling in range(28))


@dataclass(frozen=True)
class Album:
    """B images, in a pyramid for each size of canvas. An image lies at its canvas's top left."""

    pyramids: list[Pyramid]
    home: Tensor  # [B], each image's pyramid
    place: Tensor  # [B], and its number there
    sizes: Tensor  # [B, 2], its own width and height

    @classmethod
    def of(
        cls, images: Tensor | Sequence[Tensor], prepare: Callable[[Tensor], Tensor] = Tensor.contiguous
    ) -> Self:
        """From images [C, H, W]. `prepare` acts on each batch of canvases, and may move it to a device."""
        pictures = list(images)
        groups = grouped((canvas_size(image), image.dtype, image.device) for image in pictures)
        batches = [prepare(_on_canvases([pictures[index] for index in group])) for group in groups]
        spots = {i: (home, place) for home, group in enumerate(groups) for place, i in enumerate(group)}
        rows = [(*spots[index], image.shape[2], image.shape[1]) for index, image in enumerate(pictures)]
        table = torch.tensor(rows, device=batches[0].device)
        return cls([Pyramid(batch) for batch in batches], table[:, 0], table[:, 1], table[:, 2:])

    @classmethod
    def of_batch(cls, images: Tensor) -> Self:
        """From images [B, C, H, W] as they are, without a copy."""
        place = torch.arange(len(images), device=images.device)
        sizes = place.new_tensor(images.shape[:1:-1]).expand(len(images), 2)
        return cls([Pyramid(images)], torch.zeros_like(place), place, sizes)

    def __len__(self) -> int:
        return len(self.home)

    def split(self, image: Tensor) -> Iterator[tuple[int, Tensor]]:
        """Each pyramid that holds any of the images numbered `image` [F], and where in `image` those are."""
        homes = self.home[image]
        for home in homes.unique().tolist():
            yield home, (homes == home).nonzero()[:, 0]

    def members(self, home: int) -> Tensor:
        """The album's numbers [n] for the images of a pyramid."""
        return (self.home == home).nonzero()[:, 0]

    def crop(self, image: Tensor, to_image: Similarity, size: tuple[int, int]) -> Tensor:
        """As `Pyramid.crop`."""
        if len(self.pyramids) == 1 or not len(image):
            return self.pyramids[0].crop(image, to_image, size)
        parts, places = list(self.split(image)), self.place[image]
        crops = [self.pyramids[home].crop(places[some], to_image[some], size) for home, some in parts]
        return torch.cat(crops)[torch.cat([some for _, some in parts]).argsort()]


def canvas_size(image: Tensor) -> tuple[int, int, int]:
    """The (channels, height, width) that an image [C, H, W] is padded to, whatever others are with it."""
    height, width = (SIDES[bisect_left(SIDES, own)] for own in image.shape[1:])
    return len(image), height, width


def _on_canvases(images: list[Tensor]) -> Tensor:
    """[B, C, H, W]. The border repeats, as it does in a crop that reaches beyond an image."""
    size = canvas_size(images[0])
    if all(image.shape == size for image in images):
        return torch.stack(images)
    canvases = images[0].new_empty(len(images), *size)
    for index, image in enumerate(images):
        _, height, width = image.shape
        canvases[index, :, :height, :width] = image
        canvases[index, :, :height, width:] = image[:, :, -1:]
        canvases[index, :, height:, :width] = image[:, -1:]
        canvases[index, :, height:, width:] = image[:, -1:, -1:]
    return canvases
