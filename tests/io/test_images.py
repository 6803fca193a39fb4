import numpy as np
import pytest
import torch
from PIL import Image, ImageOps

from facegp.errors import InputError
from facegp.io import limits
from facegp.io.images import image_size, read_grey, read_image, write_image


def ramp(height=37, width=52):
    """Brightness that is linear in x and y, so that a block's mean says where its centre is."""
    y, x = np.mgrid[:height, :width]
    return Image.fromarray((10 + 3 * x + 2 * y).astype(np.uint8)).convert("RGB")


def save_turned(path, orientation, mode="RGB"):
    exif = Image.Exif()
    exif[0x0112] = orientation
    ramp().convert(mode).save(path, exif=exif, quality=100)
    with open(path, "rb") as file:
        return np.array(ImageOps.exif_transpose(Image.open(file)).convert("RGB"))


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("mode", ["RGB", "L"])
def test_exif_rotation_is_applied(tmp_path, suffix, orientation, mode):
    path = tmp_path / f"a.{suffix}"
    shown = save_turned(path, orientation, mode)
    assert image_size(path) == shown.shape[:2] == ((52, 37) if orientation > 4 else (37, 52))
    assert np.array_equal(read_image(path).permute(1, 2, 0), shown)


@pytest.mark.parametrize("suffix", ["jpg", "png"])
@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("reduction", [1, 2, 4, 8])
def test_reduced_pixels_stand_for_blocks_of_the_upright_image(tmp_path, suffix, orientation, reduction):
    path = tmp_path / f"a.{suffix}"
    shown = torch.tensor(save_turned(path, orientation)[None, ..., 0]).float()
    grey = read_grey(path, reduction)
    assert grey.dtype == torch.uint8
    assert grey.shape == (1, -(-shown.shape[1] // reduction), -(-shown.shape[2] // reduction))
    blocks = torch.nn.functional.avg_pool2d(shown, reduction)
    assert (grey[:, : blocks.shape[1], : blocks.shape[2]] - blocks).abs().mean() < 0.8  # a pixel's shift is 2


@pytest.mark.parametrize(
    ("mode", "name"),
    [("L", "a.JPG"), ("CMYK", "a.jpg"), ("P", "a.gif"), ("RGBA", "a.png"), ("LA", "a.png"), ("RGB", "é.bmp")],
)
def test_any_colour_model_gives_the_same_picture(tmp_path, mode, name):
    ramp().convert(mode, palette=Image.Palette.ADAPTIVE).save(tmp_path / name, quality=100)
    expected = torch.tensor(np.array(ramp())).permute(2, 0, 1).float()
    assert (read_image(tmp_path / name) - expected).abs().max() <= 3
    assert (read_grey(tmp_path / name) - expected[:1]).abs().max() <= 3
    assert (read_grey(tmp_path / name, 4)[0, 2, 2] - expected[0, 8:12, 8:12].mean()).abs() <= 3


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.pgm", "float.tif"])
def test_deep_values_are_scaled_not_clipped(tmp_path, name):
    grey = np.array(ramp())[..., 0]
    deep = (grey / 255).astype(np.float32) if "float" in name else grey.astype(np.uint16) * 257
    Image.fromarray(deep).save(tmp_path / name)
    assert np.array_equal(read_grey(tmp_path / name)[0], grey)
    assert np.array_equal(read_image(tmp_path / name)[2], grey)


def test_transparent_pixels_are_white(tmp_path):
    Image.new("RGBA", (2, 2), (9, 9, 9, 0)).save(tmp_path / "a.png")
    assert (read_image(tmp_path / "a.png") == 255).all()


def test_an_image_smaller_than_the_reduction_is_one_pixel(tmp_path):
    ramp(3, 5).save(tmp_path / "a.jpg")
    assert read_grey(tmp_path / "a.jpg", 8).shape == (1, 1, 1)


@pytest.mark.parametrize("suffix", ["jpg", "png"])
def test_broken_exif_does_not_lose_the_photo(tmp_path, suffix):
    ramp().save(tmp_path / f"a.{suffix}", exif=b"Exif\0\0nonsense")
    assert read_image(tmp_path / f"a.{suffix}").shape == (3, 37, 52)


@pytest.mark.parametrize("read", [read_image, read_grey])
def test_bad_files_name_their_cause(tmp_path, read):
    ramp(64, 64).save(tmp_path / "whole.jpg", quality=100)
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "whole.jpg").read_bytes()[:-200])
    (tmp_path / "text.jpg").write_text("%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n")
    (tmp_path / "empty.jpg").touch()
    (tmp_path / "folder.jpg").mkdir()
    causes = {"cut": "truncated", "text": "not an image", "empty": "empty", "folder": "folder", "no": "exist"}
    for name, cause in causes.items():
        with pytest.raises(InputError, match=f"{name}.jpg .*{cause}"):
            read(tmp_path / f"{name}.jpg")


@pytest.mark.parametrize("width", [limits.MAX_PIXELS // 1000 + 1, limits.MAX_PIXELS])
@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_the_pixel_limit_is_checked_on_the_header(tmp_path, width):
    (tmp_path / "a.pgm").write_text(f"P5 {width} 1000 255\n")
    with pytest.raises(InputError, match="over the limit"):
        read_image(tmp_path / "a.pgm")


@pytest.mark.parametrize("channels", [1, 3])
def test_written_images_read_back(tmp_path, channels):
    pixels = torch.randint(
        256, (channels, 5, 7), dtype=torch.uint8, generator=torch.Generator().manual_seed(0)
    )
    write_image(tmp_path / "new/a.png", pixels)
    assert read_image(tmp_path / "new/a.png").equal(pixels.expand(3, -1, -1))
    with pytest.raises(InputError, match="cannot be written"):
        write_image(tmp_path / "a.unknown", pixels)
