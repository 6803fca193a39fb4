"""Drawing a labelled photo in new shapes (step 8 of the pose paper's Algorithm 2)."""

import torch
from torch import Tensor

from facegp.errors import InputError
from facegp.geometry.markup import Markup
from facegp.geometry.mesh import triangulate
from facegp.geometry.warp import pull_back, rasterise, sample
from facegp.synthesis.anatomy import supports_expressions
from facegp.synthesis.backdrop import RING, backdrop
from facegp.synthesis.filling import fill
from facegp.synthesis.lips import parted, with_inner_lips
from facegp.synthesis.openings import Opening
from facegp.synthesis.textures import Textures

__all__ = ["Textures", "render_views"]


def render_views(
    image: Tensor,
    source: Tensor,
    targets: Tensor,
    markup: Markup,
    size: tuple[int, int],
    textures: Textures | None = None,
    teeth: Tensor | None = None,
) -> Tensor:
    """Views [V, C, h, w] of an image [C, H, W] in 0..1, its points `source` [N, 2] at `targets` [V, N, 2].

    Differentiable in the image and in both shapes. A pixel from beyond the image takes the nearest one's
    value. With `textures`, a mouth that is more open than the source's gets an inside, and an eye that
    is more closed gets a lid. `teeth` [V] in 0..1 is how much they show; by default, fully.
    """
    _check(image, source, targets, markup, teeth)
    if not len(targets):
        return image.new_zeros(0, len(image), *size)
    shapes = torch.cat([source[None], targets]).to(image)
    if not supports_expressions(markup):
        return _warp(image, shapes, shapes[0], markup, size)

    shapes, upper, lower = with_inner_lips(shapes, markup)
    views = _warp(image, shapes, parted(shapes[0], upper, lower), markup, size)
    if textures is None:
        return views
    teeth = image.new_ones(len(targets)) if teeth is None else teeth.to(image)
    return fill(
        views, image, shapes, Opening.between(shapes[:, upper], shapes[:, lower]), markup, textures, teeth
    )


def _check(image: Tensor, source: Tensor, targets: Tensor, markup: Markup, teeth: Tensor | None) -> None:
    if image.ndim != 3 or not image.is_floating_point():
        raise InputError(f"expected a floating-point image [C, H, W], got {image.dtype} {list(image.shape)}")
    if source.shape != (markup.size, 2) or targets.shape[1:] != source.shape:
        raise InputError(
            f"expected source [{markup.size}, 2] and targets [V, {markup.size}, 2] of {markup.name}, "
            f"got {list(source.shape)} and {list(targets.shape)}"
        )
    if not source.isfinite().all():
        raise InputError("the source shape has a missing point; estimate hidden points before rendering")
    if teeth is not None and teeth.shape != (len(targets),):
        raise InputError(f"expected teeth [{len(targets)}], one for each view, got {list(teeth.shape)}")


def _warp(image: Tensor, shapes: Tensor, layout: Tensor, markup: Markup, size: tuple[int, int]) -> Tensor:
    """The image moved from the first of shapes [1 + V, M, 2] to the others, meshed as `layout` [M, 2]."""
    around = backdrop(shapes, markup)
    points = torch.cat([shapes, around], 1)
    source, targets = points[0], points[1:]

    triangles = triangulate(torch.cat([layout, around[0]]))
    on_face = (triangles < len(source) - RING).all(1)
    # Any triangle of the ring carries its rigid motion, which serves for the pixels beyond it.
    beyond = len(source) - RING + triangles.new_tensor([[0, RING // 3, 2 * RING // 3]])

    # Where a turn folds the far cheek, the face must hide the background, whose triangles are larger.
    cover = rasterise(targets, triangles, size, front=on_face).add_(1)
    origins = pull_back(source, targets, torch.cat([beyond, triangles]), cover)
    return sample(image.expand(len(targets), -1, -1, -1), origins)
