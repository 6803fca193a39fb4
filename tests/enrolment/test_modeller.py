from dataclasses import replace

import pytest
import torch

from facegp.annotator import Annotator
from facegp.enrolment.automatic import choose_reference
from facegp.enrolment.references import Reference, portray
from facegp.enrolment.sitting import neutralise
from facegp.errors import InputError, insist
from facegp.geometry.landmarks import Landmarks
from facegp.io.markups import load_markup
from tests.people import MARKUP, error, expressive, shot

TURNED = shot(0, 20)


def custom(points, picture=None, markup=None):
    return Reference((picture or shot()).image, Landmarks.from_points(points), markup)


def portrait(reference, modeller):
    return insist(portray([reference], modeller.prior, modeller.labeller)[0])


def fitted(modeller, fitter, references, target=TURNED):
    return Annotator(modeller(references), fitter).annotate([target.image]).points[0]


@pytest.mark.parametrize("count", [1, 5, 68, 1000])
def test_any_number_of_points_in_any_order_follows_the_face(modeller, fitter, count):
    generator = torch.Generator().manual_seed(count)
    first = torch.randint(17, 67, (count,), generator=generator)
    share = torch.rand(count, 1, generator=generator) * (count == 1000)

    def points(picture):
        return picture.points[first].lerp(picture.points[first + 1], share)

    assert (fitted(modeller, fitter, [custom(points(shot()))]) - points(TURNED)).norm(dim=-1).mean() < 2


@pytest.mark.parametrize("relabel", [True, False])
def test_an_equal_count_is_not_taken_for_the_priors_markup(modeller, fitter, relabel):
    modeller, order = replace(modeller, prior=replace(modeller.prior, relabel=relabel)), list(range(68))
    assert portrait(custom(shot().points), modeller).markup == MARKUP
    order[48], order[54] = 54, 48
    assert portrait(custom(shot().points[order]), modeller).markup is None
    assert (fitted(modeller, fitter, [custom(shot().points[order])]) - TURNED.points[order])[48].norm() < 3


@pytest.mark.parametrize("relabel", [True, False])
def test_a_hidden_point_of_a_known_markup_is_estimated(modeller, fitter, relabel):
    modeller = replace(modeller, prior=replace(modeller.prior, relabel=relabel))
    points = shot().points.index_fill(0, torch.tensor([19, 36]), torch.nan)
    assert (fitted(modeller, fitter, [custom(points, markup=MARKUP)]) - TURNED.points)[[19, 36]].norm(
        dim=-1
    ).max() < 4


def test_a_hidden_point_of_an_unknown_markup_has_no_place(modeller, fitter):
    found = fitted(
        modeller, fitter, [custom(shot().points[30:50].index_fill(0, torch.tensor([3]), torch.nan))]
    )
    assert found.isnan().any(1).nonzero().flatten().tolist() == [3]


@pytest.mark.parametrize("pose", [(15, 0, 0), (0, 0, 15), (-15, 0, -15)])
def test_a_turned_or_rolled_reference_serves(modeller, fitter, pose):
    target = shot(0, -10)
    assert error(fitted(modeller, fitter, [shot(0, *pose).reference], target), target.points) < 3


def test_only_a_posed_reference_is_neutralised(prior):
    shapes = prior.shapes.mean + prior.shapes.displacements[[0, 1]] * torch.tensor([0, 0.8])[:, None, None]
    neutral, reliance = neutralise(shapes, prior)
    assert torch.equal(neutral[0], shapes[0])
    assert (neutral[1] - shapes[0]).norm() < 0.3 * (shapes[1] - shapes[0]).norm()
    assert reliance[0] > 2 * reliance[1]


def test_further_references_average_the_labels_noise(modeller, fitter):
    torch.manual_seed(0)
    noisy = [
        custom(s.points + 1.5 * torch.randn(68, 2), s, MARKUP) for s in (shot(), shot(0, 5), shot(0, -5))
    ]
    one, three = (
        error(fitted(modeller, fitter, some, shot(0, 8)), shot(0, 8).points) for some in (noisy[:1], noisy)
    )
    assert three < 0.8 * one


def test_an_optional_reference_without_a_face_is_passed_over(modeller):
    blank = replace(shot().reference, image=torch.zeros_like(shot().image))
    with pytest.warns(UserWarning, match="learns nothing from a correction: no face was found"):
        assert modeller([replace(blank, required=False), shot().reference]).size == 68
    with pytest.raises(InputError, match="no face was found"):
        modeller([blank, shot().reference])


def test_expressions_let_the_mouth_open_and_the_eyes_close(modeller, fitter):
    for name, (upper, lower) in (("open_mouth", (62, 66)), ("closed_eyes", (37, 41))):
        target = expressive(name, 0.7 if name == "open_mouth" else 1)
        gap = (target.points[upper] - target.points[lower]).norm()
        misses = []
        for each in (modeller, replace(modeller, expressions=[])):
            points = fitted(each, fitter, [shot().reference], target)
            misses.append(abs((points[upper] - points[lower]).norm() - gap))
        assert misses[0] < min(misses[1], 3)


@pytest.mark.parametrize("markup", [MARKUP, None], ids=["known", "unknown"])
@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda x, y: (y, x), "swapped"),
        (lambda x, y: (x, 399 - y), "upward"),
        (lambda x, y: (499 - x, y), "mirrored"),
        (lambda x, y: (x / 2, y / 2), "resized"),
        (lambda x, y: (x / 500, y / 400), "fractions"),
        (lambda x, y: (x + 30, y - 20), "another image"),
    ],
)
def test_labels_that_miss_the_face_are_refused_with_the_cause(modeller, markup, spoil, cause):
    picture = shot(shift=(80, -50), size=(400, 500))
    points = torch.stack(spoil(*picture.points.unbind(1)), 1)
    with pytest.raises(InputError, match=cause):
        portrait(custom(points, picture, markup), modeller)


def test_labels_that_contradict_the_markup_are_refused(modeller):
    with pytest.raises(InputError, match="has 68 points, but markup imm58 has 58"):
        modeller([custom(shot().points, markup=load_markup("imm58"))])
    with pytest.raises(InputError, match="order of markup ibug68"):
        modeller([custom(shot().points.roll(20, 0), markup=MARKUP)])
    swapped = shot().points[[*range(17), *range(22, 27), *range(17, 22), *range(27, 68)]]
    with pytest.raises(InputError, match="order of markup ibug68"):
        modeller([custom(swapped, markup=MARKUP)])


def test_the_automatic_reference_is_frontal_with_its_eyes_open(modeller):
    images = [
        shot(0, 22).image,
        expressive("closed_eyes").image,
        shot().image,
        shot(0, 0, -15).image,
    ]
    index, points = choose_reference(images, modeller.prior, modeller.labeller, "ann")
    assert index == 2
    assert error(points, shot().points) < 4
    with pytest.raises(InputError, match="ann shows no clear frontal face"):
        choose_reference([torch.zeros(1, 99, 99)], modeller.prior, modeller.labeller, "ann")
