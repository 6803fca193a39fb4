import pytest
import torch
from torch.testing import assert_close

from facegp.geometry.frame import denormalise, face_frame, normalise
from facegp.geometry.landmarks import Landmarks
from facegp.geometry.principal import principal_mixtures, principal_modes
from facegp.geometry.similarity import Similarity
from facegp.geometry.spline import spline_weights
from facegp.io.markups import known_markups, load_markup
from tests.people import MARKUP, portrait


@pytest.mark.parametrize("seed", range(5))
def test_a_similarity_is_complex_multiplication_and_is_recovered_without_hidden_points(seed):
    torch.manual_seed(seed)
    points, move = torch.randn(3, 9, 2), Similarity(torch.randn(3, 2), torch.randn(3, 2))
    gain, shift, z = map(torch.view_as_complex, (move.gain, move.shift, points))
    assert_close(move(points), torch.view_as_real(gain[:, None] * z + shift[:, None]))
    assert_close(move.then(move.inverse())(points), points, atol=1e-4, rtol=0)

    visible = torch.arange(9) > 2
    found = Similarity.between(points, move(points).where(visible[:, None], 1e3), visible)
    assert_close(found(points), move(points), atol=1e-3, rtol=0)


def test_normalising_is_undone_and_survives_a_nose_on_the_eye_line():
    points = portrait().points
    units, normalised = normalise(points, MARKUP)
    assert_close(denormalise(units, normalised) + points[30], points)
    assert_close(normalised[45, 0] - normalised[36, 0], torch.tensor(1.0))

    tilted = points.clone()
    tilted[30, 1] = points[[36, 45], 1].mean()
    assert normalise(tilted, MARKUP)[1].abs().max() < 15


def test_the_face_frame_moves_with_the_face():
    anchors, move = (
        MARKUP.anchor_points(portrait().points),
        Similarity(torch.tensor([1.2, 0.5]), torch.ones(2)),
    )
    assert_close(face_frame(move(anchors)).gain, face_frame(anchors).then(move).gain)


def test_a_spline_follows_affine_motion_even_with_coincident_controls():
    torch.manual_seed(0)
    controls, queries, matrix = torch.randn(6, 2).repeat(2, 1), torch.randn(20, 2), torch.randn(2, 2)
    assert_close(
        spline_weights(controls, queries) @ (controls @ matrix + 3), queries @ matrix + 3, atol=1e-3, rtol=0
    )


@pytest.mark.parametrize("count", [5, 40])
def test_principal_modes_rebuild_the_covariance(count):
    torch.manual_seed(0)
    samples = torch.randn(count, 4, 2).double()
    modes, flat = principal_modes(samples, 8).flatten(0, 1), samples.flatten(1)
    assert_close(modes @ modes.T, flat.T @ flat / count)


def test_a_share_keeps_the_fewest_modes_that_reach_it():
    samples = torch.tensor([10, 3, 0.5, 0.1]).diag()
    assert [len(principal_mixtures(samples, share)[0]) for share in (0.9, 0.99, 0.999)] == [1, 2, 3]


@pytest.mark.parametrize("name", known_markups())
def test_mirroring_twice_changes_nothing(name):
    markup = load_markup(name)
    torch.manual_seed(0)
    labels = Landmarks(torch.rand(markup.size, 2), torch.rand(markup.size) > 0.3)
    twice = markup.mirrored(markup.mirrored(labels, 100), 100)
    assert_close(twice.with_nan(), labels.with_nan(), equal_nan=True, atol=1e-4, rtol=0)
    assert sorted(markup.mirror_order[i] for i in markup.anchors["left_eye"]) == sorted(
        markup.anchors["right_eye"]
    )
