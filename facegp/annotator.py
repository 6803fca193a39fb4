"""A person's model with a fitter: images in, annotations out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import torch
from torch import Tensor

from facegp.batching import in_batches, in_slices
from facegp.errors import InputError
from facegp.fitting.annotations import Annotations, links
from facegp.fitting.fitter import Fitter
from facegp.fitting.smoothing import smooth
from facegp.fitting.tracking import find_cuts, track
from facegp.geometry.album import BATCH, BATCH_PIXELS, Album
from facegp.models.cohort import Cohort
from facegp.models.person import PersonModel

LUMA = (0.299, 0.587, 0.114)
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
        if not len(images):
            return Annotations.empty(0, self.model)
        return annotate_people([self.model] * len(images), self.fitter, images, boxes, self.batch_size)

    def track(self, frames: Tensor, smoothed: bool = True) -> Annotations:
        """Follow the person through consecutive frames [T, C, H, W]."""
        frames = prepared(frames, self.model)
        if not len(frames):
            return Annotations.empty(0, self.model)
        cuts = find_cuts(frames)
        result = track(Cohort.of([self.model] * len(frames)), self.fitter, frames, cuts)
        if not smoothed:
            return result
        return replace(result, points=smooth(result.points, result.unit, links(result.verdict, cuts)))


def annotate_people(
    models: Sequence[PersonModel],
    fitter: Fitter,
    images: Tensor | Sequence[Tensor],
    boxes: Tensor | None = None,
    batch_size: int | None = None,
) -> Annotations:
    """`Annotator.annotate` with a model for each image. They come from one prior, and give as many points."""
    if not len(models) == len(images) > 0:
        raise InputError(f"expected a model for each image, got {len(models)} for {len(images)}")
    pictures, like = list(images), models[0].anchors
    for picture in pictures:
        _check(picture[None])

    def fitted(numbers: list[int], part: slice) -> Annotations:
        some = numbers[part]
        album = Album.of([pictures[index] for index in some], lambda batch: prepared(batch, models[0]))
        cohort = Cohort.of([models[index] for index in some])
        return fitter.annotate(cohort, album, None if boxes is None else boxes[some].to(like))

    batches = _batches([picture[0].numel() for picture in pictures], like.device, batch_size)
    return Annotations.cat([part for b in batches for part in in_slices(partial(fitted, b), len(b), len(b))])


def _batches(pixels: list[int], device: torch.device, size: int | None) -> Iterator[list[int]]:
    """The numbers of images with so many pixels each, as many at a time as the device has room for."""
    if device.type != "cuda":
        return in_batches(range(len(pixels)), pixels.__getitem__, BATCH_PIXELS, size or BATCH)
    needs = [BYTES_TO_FIT + BYTES_PER_PIXEL * each for each in pixels]
    free = torch.cuda.mem_get_info(device)[0]
    return in_batches(range(len(pixels)), needs.__getitem__, free / 4, size or len(pixels))


def prepared(images: Tensor, model: PersonModel) -> Tensor:
    """Images [B, C, H, W] as the fitter takes them: grey, and on the model's device."""
    like = model.anchors
    if like.is_cuda and images.is_cpu:
        images = images.pin_memory()
    return to_grey(images.to(like.device, non_blocking=like.is_cuda), like.dtype)


def to_grey(images: Tensor, dtype: torch.dtype = torch.float32) -> Tensor:
    """Images [B, 1 or 3, H, W] to their luma [B, 1, H, W]. Grey bytes stay bytes for the default type."""
    _check(images)
    white = 255 if images.dtype == torch.uint8 else 1
    if images.shape[1] == 1:
        return images if images.dtype == torch.uint8 and dtype == torch.float32 else images.to(dtype) / white
    grey = images[:, :1].to(dtype) * (LUMA[0] / white)
    for channel in (1, 2):
        grey.add_(images[:, channel, None], alpha=LUMA[channel] / white)
    return grey


def _check(images: Tensor) -> None:
    if images.ndim != 4 or images.shape[1] not in (1, 3) or not images.shape[2:].numel():
        raise InputError(
            f"expected images [B, 1 or 3, H, W], got {list(images.shape)}; put the channels first"
        )
    if images.dtype != torch.uint8 and not images.is_floating_point():
        raise InputError(f"expected uint8 or floating-point images, got {images.dtype}")
