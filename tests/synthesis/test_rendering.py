import dataclasses

import pytest
import torch
from kornia.filters import gaussian_blur2d
from torch.testing import assert_close

from facegp.errors import InputError
from facegp.geometry.depth import generic_depth
from facegp.geometry.rotation import rotation_from_angles
from facegp.geometry.similarity import Similarity
from facegp.geometry.warp import pixel_grid, sample
from facegp.io.expressions import load_expression, load_textures
from facegp.io.markups import load_markup
from facegp.synthesis.faps import displacements
from facegp.synthesis.rendering import render_views
from tests.synthesis.faces import MARKUPS, drawn_face, portrait

SIZE = (250, 260)
TEXTURES = load_textures()
every_markup = pytest.mark.parametrize("name", MARKUPS)


def noise(channels=1):
    return torch.rand(channels, *SIZE, generator=torch.Generator().manual_seed(0), dtype=torch.float64)


def plain(brightness, channels=1):
    return torch.full((channels, *SIZE), brightness, dtype=torch.float64)


def expressed(points, markup, *names):
    values = torch.stack([load_expression(name) for name in names])
    return points + displacements(points, markup, values)[..., :2]


def turned(points, markup, *angles):
    shape = torch.cat([points, generic_depth(points, markup)[:, None]], -1)
    centre = shape[markup.inner].mean(0)
    return ((shape - centre) @ rotation_from_angles(points.new_tensor(angles)).mT + centre)[..., :2]


def value_at(view, point):
    return sample(view[None], point.view(1, 1, 1, 2)).flatten()


@every_markup
@pytest.mark.parametrize("channels", [1, 3])
def test_the_source_shape_gives_back_the_image(name, channels):
    points, markup = drawn_face(name)
    assert_close(
        render_views(noise(channels), points, points[None], markup, SIZE, TEXTURES)[0], noise(channels)
    )


def test_a_similarity_moves_the_whole_image_and_repeats_its_border():
    (image, points), markup = portrait(), load_markup("ibug68")
    change = Similarity(points.new_tensor([0.12, 0.05]), points.new_tensor([30, 10]))
    expected = sample(image[None], change.inverse()(pixel_grid((80, 90), points))[None])
    assert_close(render_views(image, points, change(points)[None], markup, (80, 90), TEXTURES), expected)


@every_markup
def test_a_pose_alone_is_the_plain_warp(name):
    points, markup = drawn_face(name)
    targets = turned(points, markup, (30, 0, 0), (-20, 10, 25), (0, 25, 0), (0, -25, 0))
    arguments = (noise(), points, targets, markup, SIZE)
    assert torch.equal(render_views(*arguments, TEXTURES), render_views(*arguments))


def test_a_pose_alone_leaves_an_open_mouth_its_own_teeth():
    (image, points), markup = portrait(), load_markup("ibug68")
    targets = turned(points, markup, (40, 0, 0), (0, 30, 0), (0, -30, 0), (30, 20, 0)) / 3
    arguments = (image, points, targets, markup, (120, 120))
    assert torch.equal(render_views(*arguments, TEXTURES), render_views(*arguments))


def test_the_face_hides_the_background_where_the_mesh_folds():
    points, markup = portrait()[1], load_markup("ibug68")
    coordinates = pixel_grid((512, 512), points).permute(2, 0, 1)
    target = turned(points, markup, (50, 0, 0))
    nose = [29, 30, 33]
    assert target[0, 30, 0] > target[0, 12:17, 0].max()
    view = render_views(coordinates, points, target, markup, (512, 512))[0]
    assert (value_at(view, target[0, nose].mean(0) - torch.tensor([2, 0])) - points[nose].mean(0)).norm() < 6


@every_markup
def test_parted_lips_show_teeth_or_a_dark_cavity(name):
    points, markup = drawn_face(name)
    targets = expressed(points, markup, "open_mouth", "open_mouth")
    views = render_views(plain(0.6), points, targets, markup, SIZE, TEXTURES, torch.tensor([True, False]))
    under_lip = points.new_tensor([130, 189])
    assert value_at(views[0], under_lip) > 0.5 and value_at(views[1], under_lip) < 0.3
    rows, columns = ((views[1, 0] - 0.6).abs() > 1e-6).nonzero().T
    assert rows.min() > 180 and rows.max() < 205 and columns.min() > 98 and columns.max() < 162


@every_markup
def test_the_lips_keep_their_own_texture_as_they_part(name):
    points, markup = drawn_face(name)
    image = plain(0.2)
    image[:, 185:] = 0.9  # the lower lip and chin
    target = expressed(points, markup, "open_mouth")
    view = render_views(image, points, target, markup, SIZE, TEXTURES)[0]
    upper, lower = (
        target[0, lip[len(lip) // 2]] for lip in map(markup.contours.get, ("upper_lip", "lower_lip"))
    )
    assert_close(value_at(view, upper + torch.tensor([0, 4])).item(), 0.2)
    assert_close(value_at(view, lower - torch.tensor([0, 7])).item(), 0.9)


@every_markup
def test_a_closed_eye_gets_a_lid_as_bright_as_the_person(name):
    points, markup = drawn_face(name)
    wink = expressed(points, markup, {"close_t_l_eyelid": 1024})
    dark, light = (render_views(plain(b), points, wink, markup, SIZE, TEXTURES)[0] for b in (0.3, 0.6))
    assert_close(light, 2 * dark)
    assert light[:, 105:116, 150:180].min() < 0.4  # the lashes
    assert_close(light[..., :130], plain(0.6)[..., :130])


def test_a_grey_photo_in_three_channels_stays_grey():
    points, markup = drawn_face("ibug68")
    targets = expressed(points, markup, "joy", "closed_eyes")
    views = render_views(plain(0.5, 3), points, targets, markup, SIZE, TEXTURES)
    assert_close(views, render_views(plain(0.5), points, targets, markup, SIZE, TEXTURES).expand_as(views))


@every_markup
def test_a_batch_equals_a_loop_even_at_the_canvas_edge(name):
    points, markup = drawn_face(name)
    targets = expressed(points, markup, "joy", "closed_eyes", {}, "surprise")
    targets = targets + torch.tensor([[0, 0], [-100, -108], [0, 0], [120, 60]])[:, None]
    loop = torch.cat([render_views(noise(), points, t[None], markup, SIZE, TEXTURES) for t in targets])
    assert_close(render_views(noise(), points, targets, markup, SIZE, TEXTURES), loop)


@pytest.mark.parametrize("name", ["ibug68", "imm58"])
def test_gradients_match_finite_differences(name):
    torch.manual_seed(0)
    points, markup = drawn_face(name)
    targets = expressed(points, markup, "open_mouth", {19: 800, 20: 1000}) / 4
    image = gaussian_blur2d(noise()[None], 9, (2.0, 2.0))[0]
    inputs = [image, points + 0.05 * torch.randn_like(points), targets + 0.02 * torch.randn_like(targets)]
    weights = torch.randn(2, 1, 64, 64).double()

    def total(*arguments):
        return (render_views(*arguments, markup, (64, 64), TEXTURES) * weights).sum()

    gradients = torch.autograd.grad(total(*(x.requires_grad_() for x in inputs)), inputs)
    for which, gradient in enumerate(gradients):
        step = 1e-9 * torch.randn_like(gradient)
        ends = [
            total(*(x + sign * step if i == which else x for i, x in enumerate(inputs))) for sign in (1, -1)
        ]
        assert_close((ends[0] - ends[1]) / 2, (gradient * step).sum(), rtol=1e-3, atol=1e-12)  # rounding


def test_a_markup_without_contours_is_warped_without_a_fill():
    points, markup = drawn_face("ibug68")
    targets, bare = expressed(points, markup, "surprise"), dataclasses.replace(markup, contours={})
    assert_close(render_views(plain(0.6), points, targets, bare, SIZE, TEXTURES)[0], plain(0.6))


def test_no_targets_give_no_views():
    points, markup = drawn_face("ibug68")
    assert render_views(noise(), points, points[None][:0], markup, (8, 9), TEXTURES).shape == (0, 1, 8, 9)


def test_wrong_input_is_refused():
    points, markup = drawn_face("ibug68")
    with pytest.raises(InputError, match="floating-point"):
        render_views(noise().byte(), points, points[None], markup, SIZE)
    with pytest.raises(InputError, match=r"\[V, 68, 2\]"):
        render_views(noise(), points, points, markup, SIZE)
    with pytest.raises(InputError, match="teeth"):
        render_views(noise(), points, points[None], markup, SIZE, TEXTURES, torch.ones(2))
    with pytest.raises(InputError, match="missing point"):
        render_views(noise(), points * torch.nan, points[None], markup, SIZE)
