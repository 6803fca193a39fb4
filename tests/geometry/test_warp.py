import pytest
import torch
from kornia.geometry.transform import warp_affine
from torch.nn.functional import avg_pool2d
from torch.testing import assert_close

from facegp.geometry.mesh import barycentric_maps, signed_areas, triangulate
from facegp.geometry.pyramid import Pyramid
from facegp.geometry.similarity import Similarity
from facegp.geometry.warp import ReferenceFrame, pixel_grid, rasterise, render, sample

SIZE = (24, 30)


def scene(seed=0):
    torch.manual_seed(seed)
    corners = torch.tensor([[-9.0, -9], [40, -9], [-9, 35], [40, 35]])
    points = torch.cat([corners, 3 + 18 * torch.rand(8, 2)]).double()
    return torch.rand(2, *SIZE).double(), points, triangulate(points)


def test_an_affine_motion_of_the_mesh_is_an_affine_warp():
    image, points, triangles = scene()
    matrix = torch.tensor([[1.05, 0.1, -1], [-0.08, 0.97, 2]]).double()
    drawn = render(image, points, (points @ matrix[:, :2].T + matrix[:, 2])[None], triangles, SIZE)
    expected = warp_affine(image[None], matrix[None], SIZE, padding_mode="border", align_corners=True)
    assert_close(drawn, expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize("seed", range(5))
def test_the_scanline_rasteriser_agrees_with_testing_every_pixel_against_every_triangle(seed):
    _, points, triangles = scene(seed)
    folded = points + 4 * torch.randn_like(points)
    pixels = torch.nn.functional.pad(pixel_grid(SIZE, points), (0, 1), value=1)
    inside = torch.einsum("tij,hwj->hwti", barycentric_maps(folded, triangles), pixels).amin(-1) >= 0
    plain = signed_areas(folded, triangles).where(inside, -torch.inf).argmax(-1).where(inside.any(-1), -1)
    assert (rasterise(folded[None], triangles, SIZE)[0] == plain).float().mean() > 0.99


def test_folded_collapsed_and_distant_meshes_give_finite_images_and_gradients():
    image, points, triangles = scene()
    targets = torch.stack([points.flip(0), torch.full_like(points, 7), points + 1e4]).requires_grad_()
    drawn = render(image, points, targets, triangles, SIZE)
    drawn.sum().backward()
    assert 0 <= drawn.min() <= drawn.max() <= 1
    assert targets.grad.isfinite().all()


def test_a_batch_renders_as_its_members_do():
    image, points, triangles = scene()
    targets = points + torch.randn(3, *points.shape)
    each = torch.cat([render(image, points, target[None], triangles, SIZE) for target in targets])
    assert_close(render(image, points, targets, triangles, SIZE), each)


def test_both_directions_have_the_gradients_of_finite_differences():
    image, points, triangles = scene()
    inputs = [tensor.clone().requires_grad_() for tensor in (image, points, points + 0.37)]
    assert torch.autograd.gradcheck(
        lambda i, s, t: render(i, s, t[None], triangles, SIZE), inputs, fast_mode=True
    )
    frame = ReferenceFrame.of(points, triangles, SIZE)
    assert torch.autograd.gradcheck(lambda i, s: frame(i[None], s[None, None]), inputs[::2], fast_mode=True)


def test_the_reference_frame_of_a_shape_reads_its_own_pixels():
    image, points, triangles = scene()
    frame = ReferenceFrame.of(points, triangles, SIZE)
    assert_close(frame.to_images(frame(image[None], points[None, None]))[0, :, 0], image, atol=1e-5, rtol=0)


def test_octaves_are_block_means_at_odd_sizes_too():
    images = torch.rand(2, 1, 13, 9)
    assert_close(
        Pyramid(images).octave(2), avg_pool2d(avg_pool2d(images, 2, ceil_mode=True), 2, ceil_mode=True)
    )


def test_crops_from_any_octave_read_the_right_places():
    ramps = pixel_grid((200, 160), torch.ones(0)).permute(2, 0, 1)[None] * torch.tensor([1, 2.0]).view(
        2, 1, 1, 1
    )
    to_image = Similarity(torch.tensor([[6, 1], [0.7, -0.2], [2.5, 0]]), torch.full((3, 2), 40.0))
    image = torch.tensor([1, 0, 1])
    places = to_image(pixel_grid((5, 7), ramps).flatten(0, 1)).unflatten(1, (5, 7))
    assert_close(
        Pyramid(ramps).crop(image, to_image, (5, 7)), sample(ramps[image], places), atol=1e-2, rtol=0
    )
