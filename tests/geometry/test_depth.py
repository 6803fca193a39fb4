import torch
from torch.testing import assert_close

from facegp.geometry.depth import HEAD, generic_depth, surface_depth
from facegp.geometry.similarity import Similarity
from facegp.io.markups import load_markup
from tests.synthesis.faces import portrait

MARKUP, POINTS = load_markup("ibug68"), portrait()[1]


def test_the_surface_passes_through_its_samples_on_both_sides():
    head = torch.tensor(HEAD)
    for side in (1, -1):
        assert_close(
            surface_depth(head[:, :2] * torch.tensor([side, 1]), head), head[:, 2], atol=0.01, rtol=0
        )


def test_the_nose_is_nearest_and_the_ears_are_furthest():
    depth = generic_depth(POINTS, MARKUP) / MARKUP.eye_distance(POINTS)
    assert depth.argmax() == 30 and depth[30] > -0.05
    assert depth[51] > depth[48] > depth[36] > depth[[0, 16]].max()
    assert depth[[0, 16]].max() < -0.9


def test_depth_scales_with_the_face_and_ignores_its_roll_in_a_batch():
    larger = Similarity(POINTS.new_tensor([1.2, -1.6]), POINTS.new_tensor([5, 9]))(POINTS)
    depths = generic_depth(torch.stack([POINTS, larger]), MARKUP)
    assert_close(depths, generic_depth(POINTS, MARKUP) * torch.tensor([[1], [2]]), atol=1e-4, rtol=0)
