import dataclasses
import json

import pytest
import torch
from torch.testing import assert_close

from facegp.errors import InputError
from facegp.geometry.depth import generic_depth
from facegp.geometry.markup import RIMS, Markup
from facegp.geometry.similarity import Similarity
from facegp.io.expressions import known_expressions, load_expression
from facegp.io.markups import load_markup
from facegp.synthesis.curves import height_at
from facegp.synthesis.faps import FAPS, displacements, supports_expressions
from tests.synthesis.faces import MARKUPS, drawn_face, portrait

EYEBALL_FAPS = {23, 24, 25, 26, 29, 30}
every_markup = pytest.mark.parametrize("name", MARKUPS)


def moved(points, markup, expression):
    return displacements(points, markup, load_expression(expression)[None])[0]


def gaps(points, markup, rims):
    """The distance down to the lower rim from each of the upper one's points."""
    upper, lower = (points[markup.contours[name]] for name in rims)
    return (height_at(lower, upper[:, 0]) - upper[:, 1])[1:-1]


def all_expressions():
    return torch.stack([load_expression(name) for name in known_expressions()])


def test_the_table_holds_the_papers_54():
    assert sorted(FAPS) == [*range(3, 43), *range(51, 65)]


@every_markup
def test_every_fap_moves_its_points_its_own_way(name):
    points, markup = drawn_face(name)
    motions = displacements(points, markup, 200 * torch.eye(68)) - displacements(
        points, markup, -200 * torch.eye(68)
    )
    iris = len(markup.contours.get("left_iris", []))
    for number, motion in enumerate(motions, 1):
        dilates = number in (29, 30)
        if number not in FAPS or (number in EYEBALL_FAPS and iris <= dilates):
            assert motion.abs().max() < 1e-9, number
        elif dilates:
            assert motion.abs().max() > 0.1
        else:
            along = motion @ points.new_tensor(FAPS[number].direction)
            assert along.max() > 0.01 and along.min() > -1e-6, number
            side = (along * (points[:, 0] - 130)).sum()
            if "_l_" in FAPS[number].name or "_lm" in FAPS[number].name:
                assert side > 0, f"{number} belongs on the image's right"
            if "_r_" in FAPS[number].name or "_rm" in FAPS[number].name:
                assert side < 0, f"{number} belongs on the image's left"


@pytest.mark.parametrize(
    ("number", "point", "expected"),
    [(53, 54, (60, 0)), (54, 48, (-60, 0)), (37, 22, (-70, 0)), (31, 22, (0, -50)), (3, 8, (0, 25.857))],
)
def test_a_value_of_1024_is_one_unit(number, point, expected):
    points, markup = drawn_face("ibug68")
    points[22:27] = points[22:27][points[22:27, 0].argsort()]
    motion = moved(points, markup, {number: 1024})[point, :2]
    assert_close(motion, points.new_tensor(expected), atol=0.3, rtol=0)


@every_markup
def test_the_motion_follows_size_roll_and_position(name):
    points, markup = drawn_face(name)
    change = Similarity(points.new_tensor([1.2, 1.6]), points.new_tensor([40, -7]))
    before, after = (displacements(p, markup, all_expressions()) for p in (points, change(points)))
    assert_close(after[..., :2], change.turn(before[..., :2]))
    assert_close(after[..., 2], 2 * before[..., 2], atol=1e-5, rtol=0)


@every_markup
def test_a_batch_equals_a_loop(name):
    points, markup = drawn_face(name)
    values = all_expressions()[:4]
    loop = torch.cat([displacements(points, markup, row[None]) for row in values])
    assert_close(displacements(points, markup, values), loop)


@pytest.mark.parametrize("name", ["frl189", "ibug68", "muct76"])
def test_closed_lips_part_but_do_not_cross(name):
    points, markup = drawn_face(name)

    def lip_gaps(expression):
        return gaps(points + moved(points, markup, expression)[:, :2], markup, RIMS[3])

    assert lip_gaps({}).abs().max() < 1e-9
    assert lip_gaps({"open_jaw": 500}).abs().max() < 1e-9
    assert lip_gaps("open_mouth").min() > 5
    assert lip_gaps({4: 300, 5: 100, 8: 300, 11: 200}).min() > -1e-6


@every_markup
@pytest.mark.parametrize(
    "faps", [{19: 1024, 20: 1024}, {19: 3000, 20: 3000}, dict.fromkeys(range(19, 23), 900)]
)
def test_eyes_close_without_the_lids_crossing(name, faps):
    points, markup = drawn_face(name)
    closed = points + moved(points, markup, faps | {"lift_l_cheek": 100})[:, :2]
    for rims in RIMS[:2]:
        assert gaps(closed, markup, rims).abs().max() < 0.05


def test_points_outside_the_features_follow_their_neighbours():
    points, markup = drawn_face("frl189")
    chin_crease, hairline = 177, 139
    points[chin_crease] = points[106] + torch.tensor([0, 8])
    points[hairline] = torch.tensor([130, 30])
    motion = moved(points, markup, {"raise_b_midlip_o": -500})[:, 1]
    assert 0.2 * motion[106] < motion[chin_crease] < motion[106]
    assert motion[hairline].abs() < 1e-9


def test_depth_changes_only_the_motion_in_depth():
    points, markup = portrait()[1], load_markup("ibug68")
    values = torch.stack(
        [load_expression({"open_jaw": 500}), load_expression({"stretch_l_cornerlip_o": 200})]
    )
    head = displacements(points, markup, values, generic_depth(points, markup))
    flat = displacements(points, markup, values, torch.zeros(68).double())
    assert_close(head[..., :2], flat[..., :2])
    assert -1.5 < head[0, 8, 2] / head[0, 8, 1] < -0.6  # the chin swings back about as far as it drops
    assert head[1, 54, 2] < -1 and flat[1, 54, 2] == 0


def test_gradients_match_finite_differences():
    torch.manual_seed(0)
    points, markup = portrait()[1], load_markup("ibug68")
    points = (points + 0.1 * torch.randn_like(points)).requires_grad_()
    values = (400 * torch.randn(2, 68).double()).requires_grad_()
    assert torch.autograd.gradcheck(
        lambda p, v: displacements(p, markup, v), (points, values), fast_mode=True
    )


@every_markup
def test_gradients_are_finite_at_rest(name):
    points, markup = drawn_face(name)
    values = torch.zeros(1, 68, requires_grad=True)
    displacements(points.requires_grad_(), markup, values).sum().backward()
    assert points.grad.isfinite().all() and values.grad.isfinite().all() and values.grad.any()


@every_markup
def test_a_markup_survives_json(name):
    markup = load_markup(name)
    assert Markup(**json.loads(json.dumps(dataclasses.asdict(markup)))) == markup


def test_a_markup_without_contours_has_no_expressions():
    points, markup = drawn_face("ibug68")
    plain = Markup(**{key: value for key, value in dataclasses.asdict(markup).items() if key != "contours"})
    assert supports_expressions(markup) and not supports_expressions(plain)
    with pytest.raises(InputError, match="left_upper_lid"):
        displacements(points, plain, torch.zeros(1, 68))


@pytest.mark.parametrize(
    ("contour", "message"),
    [({"lips": [1]}, "choose from"), ({"upper_lip": [54, 51, 48]}, "same left"), ({"left_iris": [68]}, "68")],
)
def test_wrong_contours_are_refused(contour, message):
    markup = load_markup("ibug68")
    with pytest.raises(InputError, match=message):
        dataclasses.replace(markup, contours=markup.contours | contour)


def test_wrong_shapes_are_refused():
    points, markup = drawn_face("ibug68")
    with pytest.raises(InputError, match=r"\[E, 68\]"):
        displacements(points, markup, torch.zeros(68))
    with pytest.raises(InputError, match=r"\[68, 2\]"):
        displacements(points[1:], markup, torch.zeros(1, 68))
