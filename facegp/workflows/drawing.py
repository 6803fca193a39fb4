"""Points, captions and contact sheets, on pictures that are uint8 [3, H, W]."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np
import torch
from PIL import Image, ImageDraw, ImageFont
from torch import Tensor

from facegp.io.images import as_array

Colour = tuple[int, int, int]
COLOURS: dict[str, Colour] = {
    "ok": (0, 255, 140),
    "review": (255, 176, 0),
    "no_face": (255, 90, 90),
    "error": (255, 90, 90),
    "reference": (70, 190, 255),
}
WHITE, INK = (255, 255, 255), (24, 26, 30)


def with_points(picture: Tensor, points: np.ndarray, colour: Colour) -> Tensor:
    """A copy with a dot at each of points [N, 2]. Dots are drawn between pixels, so video does not shiver."""
    pixels = as_array(picture.expand(3, -1, -1)).copy()
    points = points[np.isfinite(points).all(1)]
    if len(points):
        radius = max(1.4, min(pixels.shape[:2]) / 400, np.ptp(points, axis=0).max() / 110)
        radius = min(radius, 1 + min(pixels.shape[:2]) / 100)
        _stamp(pixels, points, 1.6 * radius, INK, opacity=0.5)
        _stamp(pixels, points, radius, colour, opacity=1)
    return torch.from_numpy(pixels).permute(2, 0, 1)


def with_caption(picture: Tensor, text: str, colour: Colour = WHITE) -> Tensor:
    """A copy with a line of text in its bottom left corner."""
    image = Image.fromarray(as_array(picture))
    pen, size = ImageDraw.Draw(image), max(12, min(image.size) // 30)
    font, margin = _font(size), size // 3
    pen.rectangle((0, image.height - size - 2 * margin, font.getlength(text) + 2 * margin, image.height), INK)
    pen.text((margin, image.height - margin), text, colour, font, "ld")
    return _tensor(image)


def resized(picture: Tensor, side: int) -> Tensor:
    """A square picture at [3, side, side]."""
    return _tensor(Image.fromarray(as_array(picture)).resize((side, side), Image.Resampling.LANCZOS))


def contact_sheet(tiles: Sequence[Tensor], columns: int) -> Tensor:
    """Pictures of one size, in rows."""
    gap, (height, width) = 4, tiles[0].shape[1:]
    rows = math.ceil(len(tiles) / columns)
    sheet = Image.new("RGB", (columns * (width + gap) + gap, rows * (height + gap) + gap), INK)
    for index, tile in enumerate(tiles):
        row, column = divmod(index, columns)
        sheet.paste(
            Image.fromarray(as_array(tile)), (gap + column * (width + gap), gap + row * (height + gap))
        )
    return _tensor(sheet)


def _stamp(pixels: np.ndarray, points: np.ndarray, radius: float, colour: Colour, opacity: float) -> None:
    """Blend discs into pixels [H, W, 3], in place."""
    steps = np.arange(-math.ceil(radius) - 1, math.ceil(radius) + 2)
    places = points.round().astype(int)[:, None] + np.stack(np.meshgrid(steps, steps), -1).reshape(-1, 2)
    cover = (radius + 0.5 - np.linalg.norm(places - points[:, None], axis=-1)).clip(0, 1)
    drawn = (cover > 0) & ((places >= 0) & (places < pixels.shape[1::-1])).all(-1)
    order = cover[drawn].argsort()  # where discs overlap, the fuller cover is written last
    (x, y), share = places[drawn][order].T, opacity * cover[drawn][order, None]
    pixels[y, x] = (1 - share) * pixels[y, x] + share * colour


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


def _tensor(image: Image.Image) -> Tensor:
    return torch.from_numpy(np.array(image)).permute(2, 0, 1)
