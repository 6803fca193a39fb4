"""A person's model with a fitter: images in, annotations out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from facegp.errors import InputError
from facegp.fitting.annotations import Annotations, links
from facegp.fitting.fitter import Fitter
from facegp.fitting.smoothing import smooth
from facegp.fitting.tracking import find_cuts, track
from facegp.geometry.pyramid import Pyramid
from facegp.models.person import PersonModel

LUMA = (0.299, 0.587, 0.114)
CPU_BATCH = 64  # images
BATCH_PIXELS = 2**26  # the most in a batch on a CPU
BYTES_TO_FIT, BYTES_PER_PIXEL = 8 * 2**20, 40  # what one image takes on a GPU


@dataclass(frozen=True)
class Annotator:
    """Images are [C, H, W], grey or RGB, either uint8 or floating point in 0..1."""

    model: PersonModel
    fitter: Fitter
    batch_size: int | None = None  # by default it follows the device and its free memory

    def annotate(self, images: Tensor | Sequence[Tensor], boxes: Tensor | None = None) -> Annotations:
        """Find and fit the person in a batch [B, C, H, W], or in a list of images of any sizes.

        `boxes` [B, 4], as (left, top, right, bottom), skip the search, except where they are NaN.
        """
        by_shape: dict[tuple[torch.Size, torch.dtype], list[int]] = {}
        for index, image in enumerate(images):
            by_shape.setdefault((image.shape, image.dtype), []).append(index)
        order, results = [], [Annotations.empty(0, self.model)]
        for (shape, _), indices in by_shape.items():
            for some in torch.tensor(indices).split(self._batch_size(shape)):
                batch = images[some] if isinstance(images, Tensor) else torch.stack([images[i] for i in some])
                results.append(self._annotate(batch, None if boxes is None else boxes[some]))
                order += some.tolist()
        return Annotations.cat(results)[torch.tensor(order, dtype=torch.long).argsort()]

    def track(self, frames: Tensor, smoothed: bool = True) -> Annotations:
        """Follow the person through consecutive frames [T, C, H, W]."""
        frames = self.prepared(frames)
        cuts = find_cuts(frames)
        result = track(self.model, self.fitter, frames, cuts)
        if not smoothed:
            return result
        return replace(result, points=smooth(result.points, result.unit, links(result.verdict, cuts)))

    def _annotate(self, images: Tensor, boxes: Tensor | None) -> Annotations:
        try:
            boxes = None if boxes is None else boxes.to(self.model.anchors)
            return self.fitter.annotate(self.model, Pyramid(self.prepared(images)), boxes)
        except torch.OutOfMemoryError:
            if len(images) == 1:
                raise
        halves = slice(len(images) // 2), slice(len(images) // 2, None)
        return Annotations.cat(
            [self._annotate(images[h], None if boxes is None else boxes[h]) for h in halves]
        )

    def prepared(self, images: Tensor) -> Tensor:
        """Images [B, C, H, W] as the fitter takes them: grey, and on the model's device."""
        like = self.model.anchors
        if like.is_cuda and images.is_cpu:
            images = images.pin_memory()
        return to_grey(images.to(like.device, non_blocking=like.is_cuda), like.dtype)

    def _batch_size(self, shape: torch.Size) -> int:
        device, pixels = self.model.anchors.device, max(1, shape[-2:].numel())
        if self.batch_size:
            return self.batch_size
        if device.type != "cuda":
            return max(1, min(CPU_BATCH, BATCH_PIXELS // pixels))
        return max(1, torch.cuda.mem_get_info(device)[0] // 4 // (BYTES_TO_FIT + BYTES_PER_PIXEL * pixels))


def to_grey(images: Tensor, dtype: torch.dtype = torch.float32) -> Tensor:
    """Images [B, 1 or 3, H, W] to their luma [B, 1, H, W]. Grey bytes stay bytes for the default type."""
    if images.ndim != 4 or images.shape[1] not in (1, 3) or not images.shape[2:].numel():
        raise InputError(
            f"expected images [B, 1 or 3, H, W], got {list(images.shape)}; put the channels first"
        )
    if images.dtype != torch.uint8 and not images.is_floating_point():
        raise InputError(f"expected uint8 or floating-point images, got {images.dtype}")
    if images.dtype == torch.uint8 and images.shape[1] == 1 and dtype == torch.float32:
        return images
    values = images.to(dtype) / 255 if images.dtype == torch.uint8 else images.to(dtype)
    return values if images.shape[1] == 1 else (values * values.new_tensor(LUMA)[:, None, None]).sum(1, True)
