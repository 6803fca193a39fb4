"""The piecewise-affine warp, in both directions. Sizes are (height, width)."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor
from torch.nn.functional import grid_sample

from facegp.geometry.mesh import barycentric_maps, signed_areas


def sample(images: Tensor, points: Tensor) -> Tensor:
    """Bilinear values [B, C, h, w] of images [B, C, H, W] at points [B, h, w, 2]. The border repeats."""
    scale = (2 / points.new_tensor(images.shape[:1:-1]).sub(1).clamp_min(1)).repeat(points.shape[2])
    grid = (points.flatten(2) * scale - 1).unflatten(2, (-1, 2))  # whole rows, since a short axis is slow
    return grid_sample(images, grid, padding_mode="border", align_corners=True)


def pixel_grid(size: tuple[int, int], like: Tensor) -> Tensor:
    """The (x, y) of every pixel, [height, width, 2], with the device and type of `like`."""
    rows, columns = (torch.arange(count, dtype=like.dtype, device=like.device) for count in size)
    return torch.stack(torch.meshgrid(columns, rows, indexing="xy"), -1)


@torch.no_grad()
def rasterise(
    points: Tensor, triangles: Tensor, size: tuple[int, int], front: Tensor | None = None
) -> Tensor:
    """Which of the triangles [T, 3] over points [B, N, 2] covers each pixel: [B, height, width], or -1.

    Where the mesh folds, the triangle with the largest signed area is on top, though those in `front` [T]
    hide all others. Each triangle is cut into one span for each row, so the work grows with the pixels and
    not with pixels × triangles.
    """
    height, width = size
    order = signed_areas(points, triangles).argsort(-1)
    if front is not None:
        order = order.gather(1, front[order].byte().argsort(dim=1, stable=True))
    corners = points[:, triangles].take_along_dim(order[..., None, None], 1).flatten(0, 1).nan_to_num()
    corners = corners.take_along_dim(corners[..., 1:].argsort(1), 1)
    slack = 1e-3  # closes the cracks that rounding would leave between neighbours

    first_row, counts = _whole_numbers_between(corners[:, 0, 1] - slack, corners[:, 2, 1] + slack, height)
    owner, rows = _runs(first_row, counts)
    upper, middle, lower = (corner.index_select(1, owner) for corner in corners.permute(1, 2, 0).contiguous())
    level = rows.to(corners.dtype)

    def crossing(start: Tensor, end: Tensor) -> Tensor:
        along = ((level - start[1]) / (end[1] - start[1]).clamp_min(1e-9)).clamp(0, 1)
        return torch.lerp(start[0], end[0], along)

    long_side = crossing(upper, lower)
    short_side = torch.where(level < middle[1], crossing(upper, middle), crossing(middle, lower))
    left, right = long_side.minimum(short_side) - slack, long_side.maximum(short_side) + slack
    first_column, counts = _whole_numbers_between(left, right, width)
    span, pixels = _runs((owner // len(triangles) * height + rows) * width + first_column, counts)

    # The owners are numbered from the bottom up, so the highest is on top.
    uppermost = owner.new_zeros(len(points) * height * width)
    uppermost.scatter_reduce_(0, pixels, (owner + 1).index_select(0, span), "amax")
    lookup = torch.nn.functional.pad(order.flatten(), (1, 0), value=-1)
    return lookup.index_select(0, uppermost).view(-1, height, width)


def _whole_numbers_between(low: Tensor, high: Tensor, limit: int) -> tuple[Tensor, Tensor]:
    """The first number of range(limit) in each interval, and how many there are."""
    first = low.ceil().clamp(0, limit).long()
    return first, (high.floor().clamp(-1, limit - 1).long() - first + 1).clamp_min(0)


def _runs(first: Tensor, counts: Tensor) -> tuple[Tensor, Tensor]:
    """Every member of some runs of consecutive numbers, as (the run's index, the number)."""
    run = torch.repeat_interleave(counts)
    offsets = (first + counts - counts.cumsum(0)).index_select(0, run)
    return run, offsets.add_(torch.arange(len(run), device=run.device))


def pull_back(source: Tensor, targets: Tensor, triangles: Tensor, cover: Tensor) -> Tensor:
    """Where each pixel of the target shapes [V, N, 2] lies in the source shape [N, 2] or [V, N, 2].

    `cover` [V, h, w] comes from `rasterise`. Returns [V, h, w, 2]. Uncovered pixels follow the mesh's
    mean shift.
    """
    source = source.expand_as(targets)
    affines = source[:, triangles].mT @ barycentric_maps(targets, triangles)
    identity = torch.eye(2, dtype=source.dtype, device=source.device).expand(len(targets), 2, 2)
    outside = torch.cat([identity, (source - targets).mean(1)[..., None]], -1)
    table = torch.cat([outside[:, None], affines], 1).flatten(2)
    index = cover + (1 + table.shape[1] * torch.arange(len(targets), device=cover.device))[:, None, None]
    columns = table.flatten(0, 1).T.contiguous()
    a, b, c, d, e, f = (column.index_select(0, index.flatten()).view_as(cover) for column in columns)
    x, y = pixel_grid((cover.shape[1], cover.shape[2]), source).permute(2, 0, 1).contiguous()
    return torch.stack([c.addcmul(a, x).addcmul(b, y), f.addcmul(d, x).addcmul(e, y)], -1)


def render(
    image: Tensor, source: Tensor, targets: Tensor, triangles: Tensor, size: tuple[int, int]
) -> Tensor:
    """Draw an image [C, H, W] with points `source` [N, 2] in each of the shapes `targets` [V, N, 2].

    Returns [V, C, height, width] (Algorithm 2, step 8), differentiable in the image and in both shapes.
    """
    origins = pull_back(source, targets, triangles, rasterise(targets, triangles, size))
    stacked = sample(image[None], origins.flatten(0, 1)[None])[0]
    return stacked.unflatten(1, (len(targets), size[0])).transpose(0, 1)


@dataclass(frozen=True)
class ReferenceFrame:
    """The pixels inside a fixed shape, to which any image's face can be warped."""

    mask: Tensor  # [height, width], bool
    weights: Tensor  # [pixels, N]: each pixel's barycentric weights on the landmarks

    @classmethod
    def of(cls, shape: Tensor, triangles: Tensor, size: tuple[int, int]) -> Self:
        """The frame of a shape [N, 2] that lies in an image of that size."""
        cover = rasterise(shape[None], triangles, size)[0]
        mask = cover >= 0
        homogeneous = torch.nn.functional.pad(pixel_grid(size, shape)[mask], (0, 1), value=1)
        shares = (barycentric_maps(shape, triangles)[cover[mask]] * homogeneous[:, None]).sum(-1)
        return cls(mask, shape.new_zeros(len(shares), len(shape)).scatter(1, triangles[cover[mask]], shares))

    def __call__(self, images: Tensor, shapes: Tensor) -> Tensor:
        """Images [B, C, H, W] under shapes [B, S, N, 2], as shape-free values [B, C, S, pixels]."""
        return sample(images, (shapes.mT @ self.weights.mT).mT)

    def to_images(self, values: Tensor) -> Tensor:
        """Values [..., pixels] laid out as [..., height, width], with zeros outside the shape."""
        canvas = values.new_zeros(*values.shape[:-1], *self.mask.shape)
        canvas[..., self.mask] = values
        return canvas
