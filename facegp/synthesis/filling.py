"""Painting mean textures over what a warp cannot know (step 5 of the MPEG-4 paper's Algorithm 1)."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor
from torch.nn.functional import grid_sample

from facegp.geometry.markup import Markup
from facegp.geometry.warp import pixel_grid, sample
from facegp.synthesis.anatomy import EYES
from facegp.synthesis.openings import Opening, closing, face_height, parting
from facegp.synthesis.textures import Textures

TEETH_HEIGHT = 0.15  # in face heights; a wider gap shows the cavity below the teeth, not longer teeth
COLOURLESS = 0.01  # cheeks whose channels differ by less belong to a grey photo
LID_RISE = 1.7  # how far the lid's texture reaches above the lower rim, in the open eye's gaps
LID_MARGIN = 0.12  # how far it reaches past each corner, in the eye's widths


def fill(
    views: Tensor,
    image: Tensor,
    shapes: Tensor,
    lips: Opening,
    markup: Markup,
    textures: Textures,
    teeth: Tensor,
) -> Tensor:
    """Views [V, C, h, w] of an image [C, H, W], with newly parted lips and newly shut eyes painted in.

    `shapes` [1 + V, N, 2] and their inner `lips` have the source first. `teeth` [V] is in 0..1.
    """
    textures, cheeks = textures.to(views), cheek_colours(image, shapes[0], markup)
    if len(image) != 3 or cheeks.diff().abs().max() < COLOURLESS:
        textures = textures.grey(len(image))
    height = face_height(shapes, markup)
    tints = cheeks / textures.skin
    views = _fill_mouth(views, lips, height, textures, tints.mean(0), teeth)
    for (upper, lower), lid, tint in zip(EYES, (textures.lid, textures.lid.flip(-1)), tints, strict=True):
        eye = Opening.between(shapes[:, markup.contours[upper]], shapes[:, markup.contours[lower]])
        views = _fill_eye(views, eye, height, (lid * tint[:, None, None]).clamp_max(1))
    return views


def cheek_colours(image: Tensor, points: Tensor, markup: Markup) -> Tensor:
    """The mean colours [2, C] of an image [C, H, W] under the left and right eyes of points [N, 2]."""
    anchors = markup.anchor_points(points)
    down = anchors[3:].mean(0) - anchors[:2].mean(0)
    lids = [points[markup.contours[lower]] for _, lower in EYES]
    steps = torch.linspace(0, 1, 5, dtype=points.dtype, device=points.device)[:, None]
    rows = torch.stack([torch.lerp(lid[0], lid[-1], steps) for lid in lids])
    places = rows[:, None] + ((0.2 + 0.2 * steps) * down)[:, None]
    return sample(image[None], places.flatten(1, 2)[None])[0].mean(-1).T


def _fill_mouth(
    views: Tensor, lips: Opening, height: Tensor, textures: Textures, tint: Tensor, teeth: Tensor
) -> Tensor:
    strength = parting(lips.gap / height)
    chosen = strength.nonzero()[:, 0]
    if not len(chosen):
        return views
    lips, height = lips[chosen + 1], height[chosen + 1, None]
    window = _Window.around(lips, torch.cat([lips.upper, lips.lower], 1), chosen, views)
    upper, lower = lips.rims_at(window.along)
    across, below, gap = window.along / lips.width[:, None], window.below - upper, (lower - upper).relu()

    # The upper teeth hang from the lip at their own size, whatever the gap.
    down_teeth = below / (TEETH_HEIGHT * height * (0.4 + 2.4 * across * (1 - across)).clamp_min(0.4))
    shown = teeth[chosen, None] * ((1 - down_teeth) * 5).clamp(0, 1)
    cavity = _look_up(textures.cavity, across, below / (gap + 1e-3)) * tint
    # Teeth follow the light and not the complexion, and the cheeks' colour is half of each.
    enamel = _look_up(textures.teeth, across, down_teeth) * tint.clamp_min(1e-6).sqrt()
    colours = torch.lerp(cavity, enamel, shown[..., None]).clamp_max(1)
    covered = ((below + 0.5).clamp(0, 1) - (below - gap + 0.5).clamp(0, 1)) * strength[chosen, None]
    return window.paint(views, colours, covered)


def _fill_eye(views: Tensor, eye: Opening, height: Tensor, lid: Tensor) -> Tensor:
    gaps = eye.gap / height
    strength = closing(gaps)
    chosen = strength.nonzero()[:, 0]
    if not len(chosen):
        return views
    eye, rise = eye[chosen + 1], LID_RISE * gaps[0] * height[chosen + 1, None]
    width = eye.width[:, None]
    top = eye.lower[..., 1].amax(1, keepdim=True) - rise
    sides = torch.cat([-LID_MARGIN * width, (1 + LID_MARGIN) * width], 1)
    outline = torch.cat([torch.stack([sides, top.expand(-1, 2)], -1), eye.lower], 1)
    window = _Window.around(eye, outline, chosen, views)

    lashes, _ = eye.rims_at(window.along)
    across = (window.along / width + LID_MARGIN) / (1 + 2 * LID_MARGIN)
    down = (window.below - top) / (lashes - top).clamp_min(1)
    # It fades into the person's own skin at the top and sides, and ends sharply at the lashes.
    covered = (3 * down).clamp(0, 1) * (6 * across.minimum(1 - across)).clamp(0, 1)
    covered = covered * (lashes - window.below + 0.5).clamp(0, 1) * strength[chosen, None]
    return window.paint(views, _look_up(lid, across, down), covered)


def _look_up(texture: Tensor, across: Tensor, down: Tensor) -> Tensor:
    """Colours [V, P, C] of a texture [C, h, w] at places [V, P], given in 0..1 of its width and height."""
    grid = 2 * torch.stack([across, down], -1)[None] - 1
    return grid_sample(texture[None], grid, padding_mode="border", align_corners=True)[0].permute(1, 2, 0)


@dataclass(frozen=True)
class _Window:
    """A block of P pixels in each of some views, so that painting costs no more than it covers."""

    index: Tensor  # [V, P, C], into the flattened views
    along: Tensor  # [V, P], in an opening's frame
    below: Tensor  # [V, P]

    @classmethod
    def around(cls, opening: Opening, outline: Tensor, chosen: Tensor, views: Tensor) -> Self:
        """The pixels of `views[chosen]` around points [V, K, 2] of the opening's frame."""
        _, channels, height, width = views.shape
        low, high = opening.to_pixels(outline).detach().aminmax(dim=1)
        limit = low.new_tensor([width, height])
        extent = ((high - low).amax(0).ceil() + 4).nan_to_num(1).minimum(limit)
        columns, rows = extent.long().tolist()
        start = (low.floor() - 1).nan_to_num().clamp_min(0).minimum(limit - extent)
        pixels = start[:, None] + pixel_grid((rows, columns), low).flatten(0, 1)
        x, y = pixels.long().unbind(-1)
        planes = chosen[:, None, None] * channels + torch.arange(channels, device=views.device)
        along, below = (opening.axes.mT @ (pixels - opening.corner[:, None]).mT).unbind(1)
        return cls(planes * (height * width) + (y * width + x)[..., None], along, below)

    def paint(self, views: Tensor, colours: Tensor, opacity: Tensor) -> Tensor:
        """The views with colours [V, P, C] laid over the window at an opacity [V, P]."""
        return views.put(self.index, torch.lerp(views.take(self.index), colours, opacity[..., None]))
