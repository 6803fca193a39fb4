import torch
from torch.testing import assert_close

from facegp.geometry.rotation import rotation_from_angles
from facegp.models.shape3d import Pose3D, Shape3D


def scene(count=8):
    """A random model, and poses of it."""
    torch.manual_seed(0)
    shape = Shape3D(torch.randn(40, 3), 0.03 * torch.randn(3, 40, 3), torch.full((40,), 1e-3)).to(
        torch.float64
    )
    angles = (2 * torch.rand(count, 3).double() - 1) * torch.tensor([60, 40, 170])
    scale, shift, weights = 20 + 80 * torch.rand(count), 100 * torch.randn(count, 2), torch.randn(count, 3)
    return shape, Pose3D(scale.double(), rotation_from_angles(angles), shift.double(), weights.double())


def test_the_jacobian_matches_finite_differences():
    shape, pose = scene()
    projection, jacobian = shape.linearise(pose)
    assert_close(projection, shape.landmarks(pose)[..., :2])
    for column, step in enumerate(1e-6 * torch.eye(9).double()):
        ahead, behind = (shape.landmarks(pose.updated(s.expand(8, -1)))[..., :2] for s in (step, -step))
        assert_close(jacobian[..., column], (ahead - behind).flatten(1) / 2e-6, atol=1e-5, rtol=0)


def test_a_fit_recovers_the_pose_and_the_depths():
    shape, pose = scene()
    found = shape.fit(shape.landmarks(pose)[..., :2])
    assert_close(found.angles, pose.angles, atol=0.02, rtol=0)
    assert_close(found.weights, pose.weights, atol=0.02, rtol=0)
    assert_close(shape.landmarks(found), shape.landmarks(pose), atol=0.1, rtol=0)


def test_hidden_points_have_no_say():
    shape, pose = scene()
    visible = torch.rand(8, 40) > 0.3
    points = torch.where(visible[..., None], shape.landmarks(pose)[..., :2], torch.nan)
    assert_close(shape.fit(points, visible).angles, pose.angles, atol=0.05, rtol=0)


def test_a_batch_equals_a_loop():
    shape, pose = scene()
    points = shape.landmarks(pose)[..., :2] + torch.randn(8, 40, 2)
    assert_close(shape.fit(points).angles, torch.cat([shape.fit(one[None]).angles for one in points]))


def test_a_hopeless_member_stays_finite_and_spares_the_others():
    shape, pose = scene()
    points, visible = shape.landmarks(pose)[..., :2].clone(), torch.ones(8, 40)
    points[0], visible[1] = 5, 0
    angles = shape.fit(points, visible).angles
    assert angles.isfinite().all()
    assert_close(angles[2:], pose.angles[2:], atol=0.02, rtol=0)


def test_an_empty_batch_gives_no_angles():
    assert scene()[0].fit(torch.zeros(0, 40, 2).double()).angles.shape == (0, 3)
