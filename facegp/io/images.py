"""Photos as a viewer shows them: upright, 8 bits deep, and on white where they are transparent."""

import math
import os
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch
from PIL import ExifTags, Image, UnidentifiedImageError
from torch import Tensor

from facegp.errors import InputError
from facegp.io.atomic import unwritable
from facegp.io.limits import MAX_PIXELS, check_file, check_pixels, unreadable

# Only photographic formats: Pillow would hand a PostScript file named .jpg to Ghostscript.
SUFFIXES = {
    "JPEG": (".jpg", ".jpeg", ".jpe", ".jfif"),
    "PNG": (".png",),
    "BMP": (".bmp",),
    "GIF": (".gif",),
    "PPM": (".ppm", ".pgm", ".pbm", ".pnm"),
    "TIFF": (".tif", ".tiff"),
    "WEBP": (".webp",),
    "JPEG2000": (".jp2",),
    "AVIF": (".avif",),
}
# Phones' HEIC photos cannot be decoded, but they count as images so that each is reported, not passed over.
IMAGE_SUFFIXES = (*(suffix for group in SUFFIXES.values() for suffix in group), ".heic", ".heif")

# By EXIF orientation: what sets the stored image upright.
UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
REVERSES_X, REVERSES_Y, SWAPS_AXES = (2, 3, 7, 8), (3, 4, 6, 7), (5, 6, 7, 8)

warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)  # MAX_PIXELS is the limit


def is_image(path: str | Path) -> bool:
    """Whether the name is an image's."""
    return os.fspath(path).lower().endswith(IMAGE_SUFFIXES)


def image_size(path: Path) -> tuple[int, int]:
    """(height, width) as a viewer shows it, from the header alone."""
    with _opened(path) as image:
        width, height = image.size
        return (width, height) if _orientation(image) in SWAPS_AXES else (height, width)


def read_image(path: Path) -> Tensor:
    """The image as RGB, uint8 [3, H, W]."""
    with _opened(path) as image:
        pixels = np.array(_as_shown(image, "RGB"))
    return torch.from_numpy(pixels).permute(2, 0, 1).contiguous()


def read_grey(path: Path, reduction: int = 1) -> Tensor:
    """The image's luma, `reduction` times smaller, uint8 [1, ceil(H / r), ceil(W / r)].

    Each pixel stands for an r × r block counted from the upright image's top left, so
    x_full = r·x + (r − 1) / 2. A JPEG skips its colour and fine detail while it is decoded.
    """
    if reduction not in (1, 2, 4, 8):
        raise ValueError(f"reduction must be 1, 2, 4 or 8, not {reduction}")
    with _opened(path) as image:
        return _grey(image, reduction)


def read_reduced(path: Path, shortest: float) -> tuple[Tensor, int]:
    """`read_grey` at the greatest reduction that leaves each side `shortest` pixels, and that reduction."""
    with _opened(path) as image:
        reduction = next((factor for factor in (8, 4, 2) if min(image.size) / factor >= shortest), 1)
        return _grey(image, reduction), reduction


def _grey(image: Image.Image, reduction: int) -> Tensor:
    scale = _decoder_scale(image, reduction)
    drafted = image.draft("L", (image.width // scale, image.height // scale))
    remaining = reduction // scale if drafted else reduction
    grey = _as_shown(image, "L")
    pixels = np.array(grey.reduce(remaining) if remaining > 1 else grey)
    return torch.from_numpy(pixels[None])


def write_image(path: Path, pixels: Tensor) -> None:
    """Save uint8 [1 or 3, H, W] in the format of the path's suffix."""
    image = Image.fromarray(as_array(pixels))
    try:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        image.save(path, quality=92)
    except (OSError, ValueError) as error:
        raise unwritable(path, error) from None


def as_array(pixels: Tensor) -> np.ndarray:
    """uint8 [1 or 3, H, W] as image libraries take it: [H, W] or [H, W, 3]."""
    if pixels.dtype != torch.uint8 or pixels.ndim != 3 or len(pixels) not in (1, 3):
        raise ValueError(f"expected uint8 [1 or 3, H, W], got {pixels.dtype} {list(pixels.shape)}")
    return pixels.permute(1, 2, 0).squeeze(2).contiguous().cpu().numpy()


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    """The image with only its header read. Whatever goes wrong while it is open names the file."""
    check_file(Path(path))
    try:
        # Given a name, Pillow maps a grey TIFF into memory, and scrambles it if it is stored on its side.
        with open(path, "rb") as file, Image.open(file, formats=list(SUFFIXES)) as image:
            check_pixels(path, image.height, image.width)
            image.decodermaxblock = 2**20  # most photos then need one call
            yield image
    except InputError:
        raise
    except PermissionError as error:
        raise unreadable(path, error) from None
    except Image.DecompressionBombError:
        raise InputError(f"{path} is over the limit of {MAX_PIXELS:,} pixels; reduce it") from None
    except UnidentifiedImageError:
        raise InputError(f"{path} is not an image that facegp reads; save it as JPEG or PNG") from None
    except Exception as error:  # Pillow's decoders report damage with many types of exception
        raise InputError(f"{path} is truncated or damaged ({error}); copy or export it again") from None


def _orientation(image: Image.Image) -> int:
    if image.format == "TIFF":  # Pillow turns a TIFF itself, and reports the turned size
        return 1
    # The base method keeps to the header, where a PNG's own would decode every pixel to look further.
    try:
        return Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1)
    except (
        SyntaxError,
        ValueError,
        struct.error,
    ):  # viewers show a photo whose EXIF is broken as it is stored
        return 1


def _decoder_scale(image: Image.Image, reduction: int) -> int:
    """How much of the reduction a JPEG decoder can do.

    Its blocks start at the stored top left. Along an axis that turning upright reverses, they line up with
    the upright image's blocks only if they divide that side.
    """
    if min(image.size) < reduction:
        return 1
    orientation = _orientation(image)
    width = image.width if orientation in REVERSES_X else 0
    height = image.height if orientation in REVERSES_Y else 0
    return math.gcd(reduction, width, height)


def _as_shown(image: Image.Image, mode: str) -> Image.Image:
    turn = UPRIGHT.get(_orientation(image))
    if image.mode.startswith(("I", "F")):
        image = _to_8_bits(image)
    elif image.has_transparency_data:
        layer = image.convert("RGBA")
        image = Image.alpha_composite(Image.new("RGBA", layer.size, "white"), layer)
    if image.mode != mode:
        image = image.convert(mode)
    return image if turn is None else image.transpose(turn)


def _to_8_bits(image: Image.Image) -> Image.Image:
    """Scale deep grey values, which Pillow's own conversion clips at 255."""
    values = np.nan_to_num(np.asarray(image, np.float32))
    white = 65535 if image.mode != "F" else 1 if values.max() <= 1 else 255
    return Image.fromarray((values * (255 / max(white, values.max()))).clip(0).round().astype(np.uint8))
