"""Made-up light, clutter and cover, so that studio photos stand for ordinary ones."""

import math

import torch
from kornia.filters import box_blur
from torch import Tensor
from torch.nn.functional import interpolate

from facegp.geometry.warp import pixel_grid


def uniform(low: float, high: float, *shape: int) -> Tensor:
    return low + (high - low) * torch.rand(shape)


def chance(probability: float, count: int) -> Tensor:
    """[count, 1, 1, 1] of ones and zeros."""
    return (torch.rand(count, 1, 1, 1) < probability).float()


def smooth_noise(count: int, cells: int, size: tuple[int, ...]) -> Tensor:
    """[count, 1, height, width], with about `cells` bumps across."""
    return interpolate(torch.randn(count, 1, cells, cells), size, mode="bilinear", align_corners=True)


def ellipses(points: Tensor, centres: Tensor, radii: Tensor, softness: Tensor | float = 0.05) -> Tensor:
    """Masks [B, 1, h, w] over points [B, h, w, 2], for centres and radii [B, 2]."""
    x, y = ((points - centres[:, None, None]) / radii[:, None, None]).unbind(-1)
    return ((1 - (x * x + y * y).sqrt()[:, None]) / softness).sigmoid()


def clutter(count: int, side: int) -> Tensor:
    """Scenes [count, 1, side, side] of overlapping discs, boxes, bars and textures: the dead-leaves model."""
    scenes, grid = (
        torch.rand(count, 1, 1, 1).expand(-1, 1, side, side),
        pixel_grid((side, side), torch.ones(0)),
    )
    for index in range(120):
        radius = side * 0.4 / (1 + index / 5) * uniform(0.4, 1.6, count, 1, 1, 2) ** 1.5
        angle = uniform(0, math.pi, count, 1, 1) * chance(0.6, count)[:, 0]
        x, y = (grid - uniform(0, side, count, 1, 1, 2)).unbind(-1)
        u = (x * angle.cos() + y * angle.sin()) / radius[..., 0] / (1 + 20 * chance(0.1, count)[:, 0])
        v = (y * angle.cos() - x * angle.sin()) / radius[..., 1]
        inside = (u * u + v * v if index % 2 else u.abs().maximum(v.abs()))[:, None] < 1
        paint = torch.rand(count, 1, 1, 1) + 0.1 * u[:, None] * torch.randn(count, 1, 1, 1)
        if index % 4 == 0:
            paint = paint + 0.2 * chance(0.5, count) * smooth_noise(count, 4 + index * 7 % 90, (side, side))
        scenes = torch.where(inside, paint, scenes)
    return box_blur(scenes.clamp(0, 1), 3, "replicate")


def disguise(images: Tensor, places: Tensor) -> Tensor:
    """Add beards, glasses and covering things to faces [B, 1, h, w].

    `places` [B, h, w, 2] is where each pixel lies in the face frame.
    """
    count, size = len(images), images.shape[2:]

    def pairs(x: tuple[float, float], y: tuple[float, float]) -> Tensor:
        return torch.stack([uniform(*x, count), uniform(*y, count)], -1)

    beard = ellipses(places, pairs((0, 0), (0.6, 0.75)), pairs((0.35, 0.8), (0.4, 0.55)), 0.12)
    beard = beard * (1 - ellipses(places, pairs((0, 0), (0.42, 0.42)), pairs((0.25, 0.3), (0.08, 0.12)), 0.2))
    hair = uniform(0.2, 0.8, count, 1, 1, 1) + 0.08 * torch.randn_like(images)
    images = images * (1 - chance(0.12, count) * beard * hair)

    folded = torch.stack([places[..., 0].abs(), places[..., 1]], -1)
    lens = ellipses(folded, pairs((0.33, 0.39), (-0.36, -0.3)), pairs((0.26, 0.32), (0.15, 0.27)))
    rim = 4 * lens * (1 - lens) * chance(0.15, count)
    images = images.lerp(torch.rand(count, 1, 1, 1) ** 3, rim)

    cover = ellipses(places, pairs((-1.2, 1.2), (-1.2, 1.2)), pairs((0.1, 0.5), (0.1, 0.5)))
    paint = torch.rand(count, 1, 1, 1) + 0.1 * smooth_noise(count, 12, size)
    return images.lerp(paint, cover * chance(0.2, count)).clamp(0, 1)


def ruin(images: Tensor, places: Tensor) -> Tensor:
    """Cover and blur faces [B, 1, h, w] up to where a fit fails. `places` is as for `disguise`."""
    count, size = len(images), images.shape[2:]
    for _ in range(3):
        cover = ellipses(places, uniform(-0.7, 0.7, count, 2), uniform(0.1, 0.7, count, 2))
        paint = torch.rand(count, 1, 1, 1) + 0.3 * smooth_noise(count, int(uniform(4, 24)), size)
        images = images.lerp(paint, cover * chance(0.6, count))
    blurred = []
    for image, scale in zip(images, uniform(0.33, 1, count).square().tolist(), strict=True):
        small = interpolate(image[None], scale_factor=scale, mode="area")
        blurred.append(interpolate(small + uniform(0, 0.05) * torch.randn_like(small), size, mode="bilinear"))
    return torch.cat(blurred).clamp(0, 1)


def relight(images: Tensor) -> Tensor:
    """Change the tone curve, shading, sharpness and noise of images [B, 1, h, w]."""
    count, size = len(images), images.shape[2:]

    def amount(low: float, high: float) -> Tensor:
        return uniform(low, high, count, 1, 1, 1)

    shadow = (amount(2, 10) * smooth_noise(count, 3, size)).sigmoid() * amount(0, 0.8) * chance(0.4, count)
    shading = (amount(0, 0.35) * smooth_noise(count, 5, size)).exp() * (1 - shadow)
    images = images.clamp_min(1e-3) ** amount(-0.5, 0.7).exp() * shading * amount(-1.0, 0.4).exp()
    images = images.lerp(box_blur(images, 3, "replicate"), amount(-0.5, 0.9))
    noise = 0.025 * amount(0, 1) ** 3 * torch.randn_like(images)
    return (images + 0.2 * amount(0, 1) ** 3 + noise).clamp(0, 1)
