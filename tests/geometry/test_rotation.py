import torch
from torch.testing import assert_close

from facegp.geometry.rotation import (
    angles_from_rotation,
    nearest_rotation,
    rotation_from_angles,
    small_rotation,
)

ANGLES = (torch.rand(20, 3, generator=torch.Generator().manual_seed(0)).double() - 0.5) * 170


def assert_rotations(matrices):
    assert_close(matrices @ matrices.mT, torch.eye(3).to(matrices).expand_as(matrices))
    assert (matrices.det() > 0).all()


def test_angles_survive_a_round_trip():
    assert_rotations(rotation_from_angles(ANGLES))
    assert_close(angles_from_rotation(rotation_from_angles(ANGLES)), ANGLES)


def test_positive_is_right_up_and_clockwise():
    yaw, pitch, roll = rotation_from_angles(20 * torch.eye(3))
    nose, crown = torch.tensor([0, 0, 1.0]), torch.tensor([0, -1.0, 0])
    assert (yaw @ nose)[0] > 0 and (pitch @ nose)[1] < 0 and (roll @ crown)[0] > 0


def test_a_small_rotation_is_exact_and_agrees_to_first_order():
    assert_rotations(small_rotation(ANGLES.deg2rad()))
    assert_close(small_rotation(ANGLES.deg2rad() * 1e-4), rotation_from_angles(ANGLES * 1e-4))


def test_the_nearest_rotation_recovers_a_camera_and_mends_a_sheared_one():
    rotations = rotation_from_angles(ANGLES)
    scale, found = nearest_rotation(3 * rotations[:, :2])
    assert_close(found, rotations)
    assert_close(scale, torch.full_like(scale, 3))
    assert_close(nearest_rotation(ANGLES.new_tensor([[1, 0.2], [0.2, 1]]) @ rotations[:, :2])[1], rotations)
