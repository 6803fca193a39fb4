from dataclasses import replace

import pytest
import torch
from torch.testing import assert_close

from facegp.annotator import Annotator
from facegp.enrolment.references import Reference
from facegp.errors import InputError
from facegp.geometry.landmarks import Landmarks
from facegp.io.config import configure
from facegp.io.datasets import Example, from_manifest
from facegp.io.expressions import load_expression
from facegp.regression.displacement import DisplacementGP
from facegp.synthesis.faps import displacements
from facegp.synthesis.poses import PoseRegression, aligned
from facegp.training.collection import collect
from facegp.workflows.assembly import make_modeller
from facegp.workflows.train import learn_prior
from tests.people import MARKUP, error, shot


@pytest.fixture(scope="module")
def examples(labelled_manifest):
    return from_manifest(labelled_manifest)


def learnt(examples, *overrides):
    return learn_prior(configure("train", ["device=cpu", *overrides]), examples, MARKUP)


def stranger_error(prior, fitter, order=slice(None)):
    reference = Reference(shot(20).image, Landmarks.from_points(shot(20).points[order]))
    model, target = make_modeller(configure("fit"), prior)([reference]), shot(20, 22)
    points = Annotator(model, fitter).annotate([target.image]).points[0]
    return error(points[torch.arange(68)[order].argsort()], target.points)


def test_a_trained_prior_fits_a_new_person_and_a_seed_repeats_it(examples, fitter):
    (prior, metrics), (again, _) = learnt(examples), learnt(examples)
    assert prior.views == ["frontal", "left", "right", "up"]
    assert metrics["held_out_nme"] < 2
    assert stranger_error(prior, fitter) < 1.5
    assert_close(prior.looks[0].gap.modes, again.looks[0].gap.modes)


def test_shapes_alone_make_a_prior_that_serves_any_markup(examples, fitter):
    prior, _ = learnt([replace(example, image=None) for example in examples], "regressor=fslr")
    assert prior.looks == []
    assert stranger_error(prior, fitter) < 2
    assert stranger_error(prior, fitter, torch.randperm(68, generator=torch.Generator().manual_seed(0))) < 3


def test_a_side_that_was_not_photographed_comes_from_the_mirror(examples):
    collection = collect([example for example in examples if example.view != "right"], MARKUP)
    assert collection.views == ["frontal", "left", "up", "left_mirrored"]


def test_free_poses_join_the_nearest_view_or_are_clustered(examples):
    some = [replace(e, view="") if e.person == "p1" and e.view != "frontal" else e for e in examples]
    assert torch.equal(collect(some, MARKUP).rows.view, collect(examples, MARKUP).rows.view)

    torch.manual_seed(0)
    free = [replace(e, view="") if e.view != "frontal" else e for e in examples]
    view = collect(free, MARKUP).rows.view[: len(examples)].view(-1, 4)
    assert not set(view[:, 1].tolist()) & set(view[:, 2].tolist())


def test_a_take_pairs_with_its_own_frontal_image(examples):
    second = [replace(example, take="b") for example in examples[:2]]
    reference = collect([*examples, *second], MARKUP).reference.tolist()
    assert reference[1] == 0
    assert reference[len(examples) + 1] == len(examples)


def test_a_hidden_points_coordinates_do_not_matter(examples):
    def rows(junk):
        points = examples[1].landmarks.points.index_fill(0, torch.tensor([5, 36]), junk)
        hidden = Landmarks(points, ~torch.isin(torch.arange(68), torch.tensor([5, 36])))
        return collect([examples[0], replace(examples[1], landmarks=hidden), *examples[2:]], MARKUP).rows

    assert_close(rows(0).posed.points, rows(900).posed.points)
    assert_close(rows(0).posed.points, collect(examples, MARKUP).rows.posed.points, atol=0.06, rtol=0)


@pytest.mark.parametrize("frame", ["procrustes", "paper"])
def test_regression_turns_a_new_face_and_keeps_its_smile(examples, frame):
    collection = collect(examples, MARKUP)
    regression = PoseRegression.learn(
        collection.rows[~collection.is_reference], 4, MARKUP, DisplacementGP, frame
    )
    frontal = aligned(shot(20).points, collection.rows.frontal[0], MARKUP)
    opened = frontal + displacements(frontal, MARKUP, load_expression("smile")[None])[0, :, :2]
    plain, smiling = regression(torch.stack([frontal, opened]), MARKUP)[0][:, 2]
    assert error(plain, aligned(shot(20, 22).points, plain, MARKUP)) < 2.5
    widening = [
        (b[48] - b[54]).norm() - (a[48] - a[54]).norm() for a, b in ((plain, smiling), (frontal, opened))
    ]
    assert widening[0] > 0.7 * widening[1]


def test_unusable_examples_are_refused_with_the_cause(examples):
    with pytest.raises(InputError, match="view=frontal"):
        collect([replace(example, view="") for example in examples], MARKUP)
    with pytest.raises(InputError, match="has 5 points"):
        collect([*examples, Example("x", None, examples[0].landmarks[:5], "frontal", "")], MARKUP)
