import pytest
import torch

from facegp.errors import InputError
from facegp.geometry.depth import generic_depth
from facegp.geometry.landmarks import Landmarks
from facegp.geometry.rotation import rotation_from_angles
from facegp.io.expressions import load_expression
from facegp.io.markups import load_markup
from facegp.models.nrsfm import reconstruct
from facegp.synthesis.faps import displacements
from tests.synthesis.faces import portrait

MARKUP = load_markup("ibug68")


def known_views(count=40, hidden=0.0):
    """Noisy views of a talking head whose depths are not the generic ones, with the true shapes and angles.

    The distance between the outer eye corners is 100.
    """
    torch.manual_seed(0)
    points = portrait()[1].float()
    points = (points - points.mean(0)) * 100 / MARKUP.eye_distance(points)
    head = torch.cat([points, (generic_depth(points, MARKUP) + 5 * torch.randn(68))[:, None]], -1)
    values = torch.rand(count, 2) @ torch.stack(
        [load_expression("open_mouth"), load_expression("raised_brows")]
    )
    angles = (2 * torch.rand(count, 3) - 1) * torch.tensor([40, 25, 15])
    visible = torch.rand(count, 68) >= hidden
    angles[0] = 0
    shapes = (head + displacements(points, MARKUP, values)) @ rotation_from_angles(angles).mT
    seen = (shapes[..., :2] + 0.2 * torch.randn(count, 68, 2)) * visible[..., None]
    return Landmarks(seen, visible), shapes, angles


def depth_error(found, true):
    return (found - true).std(-1).mean()


@pytest.mark.parametrize("hidden", [0, 0.25])
def test_known_depths_and_angles_are_recovered(hidden):
    views, shapes, angles = known_views(hidden=hidden)
    model = reconstruct(views, MARKUP)
    pose = model.fit(views.points, views.visible)
    found = model.landmarks(pose)
    assert depth_error(found[..., 2], shapes[..., 2]) < 2.5  # the generic head's is 5
    assert (found - shapes)[..., :2].norm(dim=-1).mean() < 0.8  # hidden points included
    assert (pose.angles - angles)[:, :2].abs().mean() < 1.5


def test_the_modes_explain_what_a_rigid_shape_cannot():
    views, _, _ = known_views()
    rigid, supple = (reconstruct(views, MARKUP, modes) for modes in (0, 3))
    errors = [
        (m.landmarks(m.fit(views.points))[..., :2] - views.points).square().mean() for m in (rigid, supple)
    ]
    assert errors[1] < errors[0] / 5


def test_the_nose_points_at_the_camera_in_mirrored_views_too():
    views, _, angles = known_views()
    mirrored = MARKUP.mirrored(views)
    model = reconstruct(mirrored, MARKUP)
    assert model.mean[30, 2] > model.mean[[36, 45], 2].max()
    assert (model.fit(mirrored.points).angles[:, 0] + angles[:, 0]).abs().mean() < 1.5


def test_each_view_may_have_its_own_size_and_place():
    views, _, _ = known_views()
    moved = Landmarks(
        views.points * (0.3 + 3 * torch.rand(40, 1, 1)) + 99 * torch.randn(40, 1, 2), views.visible
    )
    assert (reconstruct(moved, MARKUP).mean - reconstruct(views, MARKUP).mean).abs().max() < 1e-3


@pytest.mark.parametrize("count", [1, 2, 13])
def test_an_upright_frontal_view_has_no_angles(count):
    views, _, _ = known_views(count)
    left, right = views.points[0, [36, 45]]
    tilt = torch.atan2(*(right - left).flip(0)).rad2deg()
    yaw, pitch, roll = reconstruct(views, MARKUP).fit(views.points[:1]).angles[0]
    assert yaw.abs() < 0.01 and pitch.abs() < 0.01 and (roll - tilt).abs() < 2


def test_the_marked_frontal_views_set_the_zero_and_not_the_first():
    views, _, angles = known_views(200)
    views, angles = views[1:], angles[1:]
    model = reconstruct(views, MARKUP, frontal=angles[:, :2].abs().amax(1) < 12)
    assert angles[0, :2].norm() > 15
    assert (model.fit(views.points).angles - angles)[:, :2].mean(0).abs().max() < 3
    with pytest.raises(InputError, match="at least one"):
        reconstruct(views, MARKUP, frontal=torch.zeros(199, dtype=torch.bool))


def test_a_point_that_no_view_sees_does_no_harm():
    views, _, angles = known_views()
    views.visible[:, 3] = False
    model = reconstruct(views, MARKUP)
    assert (model.fit(views.points, views.visible).angles - angles)[:, :2].abs().mean() < 1.5


def test_views_of_another_markup_are_refused():
    with pytest.raises(InputError, match="imm58"):
        reconstruct(known_views()[0], load_markup("imm58"))
