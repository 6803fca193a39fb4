import pytest
import torch
from torch.nn.functional import avg_pool2d
from torch.testing import assert_close

from facegp.geometry.album import Album, canvas_size
from facegp.geometry.pyramid import Pyramid, enlargement
from facegp.geometry.similarity import Similarity
from facegp.geometry.warp import pixel_grid, sample


def plain_crop(image, to_image, octave):
    reduced = image[None] / 255
    for _ in range(octave):
        reduced = avg_pool2d(reduced, 2, ceil_mode=True)
    places = to_image.then(enlargement(2**octave, reduced).inverse())(pixel_grid((6, 9), reduced))
    return sample(reduced, places[None])[0]


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("made", [0, 1, 3], ids="{} octaves made".format)
def test_a_crop_from_a_region_is_the_crop_from_the_whole_octave(seed, made):
    """Also at the border, beyond it, and where a side is odd."""
    torch.manual_seed(seed)
    images, image, octave = (
        torch.randint(256, (3, 1, 83, 101)).byte(),
        torch.randint(3, (4,)),
        torch.randint(3, (4,)),
    )
    angle = 6.3 * torch.rand(4, 1)
    gain = 1.2 * 2 ** octave[:, None] * torch.cat([angle.cos(), angle.sin()], 1)
    to_image, pyramid = Similarity(gain, 150 * torch.rand(4, 2) - 25), Pyramid(images)
    pyramid.octave(made)
    expected = [plain_crop(images[image[i]], to_image[i], int(octave[i])) for i in range(4)]
    assert_close(pyramid.crop(image, to_image, (6, 9)), torch.stack(expected), atol=1e-4, rtol=0)


def test_an_album_crops_each_image_as_it_would_be_alone():
    torch.manual_seed(0)
    sizes = [(50, 70), (33, 90), (52, 66), (60, 72), (1, 1)]
    images = [torch.randint(256, (1, *size)).byte() for size in sizes]
    album, image = Album.of(images), torch.tensor([3, 1, 0, 4, 2, 1])
    assert len(album.pyramids) == 3 and album.sizes.flip(1).tolist() == list(map(list, sizes))
    to_image = Similarity(torch.tensor([[1.0, 0.5]]).expand(6, 2), 25 + 45 * torch.rand(6, 2))
    expected = [plain_crop(images[index], to_image[face], 0) for face, index in enumerate(image)]
    assert_close(album.crop(image, to_image, (6, 9)), torch.stack(expected), atol=1e-4, rtol=0)


def test_no_side_is_padded_by_more_than_a_quarter_and_a_camera_s_not_at_all():
    assert all(side <= canvas_size(torch.empty(0, side, 8))[1] <= 1.25 * side for side in range(8, 5000, 7))
    assert canvas_size(torch.empty(3, 480, 640)) == (3, 480, 640)
