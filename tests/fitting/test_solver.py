from collections import Counter
from copy import deepcopy
from dataclasses import replace

import pytest
import torch
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode

from facegp.contracts import TermContract
from facegp.fitting.solver import descend
from facegp.fitting.terms import Projection3D, ShapePrior, Texture
from facegp.geometry.pyramid import Pyramid
from facegp.models.chip import Chips
from facegp.tensors import map_tensors
from tests.people import MARKUP, error, shot

TERMS = [Texture(weight=0.06, robust=True), ShapePrior()]
DEVICES = ["meta", *(["cuda"] if torch.cuda.is_available() else [])]


@pytest.fixture(scope="module")
def problem(annotator):
    shots = [shot(0, yaw) for yaw in (-15, 0, 20)]
    truth, model = torch.stack([s.points for s in shots]), annotator.model
    anchors = MARKUP.anchor_points(truth) + 3
    chips = Chips.cut(Pyramid(torch.stack([s.image for s in shots])), torch.arange(3), anchors)
    starts = annotator.fitter.search.from_anchors(model, chips.to_image.inverse()(anchors))
    return model, model.descriptor(chips.pixels), starts, chips.to_image.inverse()(truth)


def points(model, fits):
    return fits.frame(model.attachment(model.shape(fits.view, fits.weights)[0]))


@pytest.mark.parametrize(
    "terms",
    [TERMS, [replace(TERMS[0], simultaneous=False), ShapePrior()], [*TERMS, Projection3D(0.25)]],
    ids=["sic", "project-out", "2d+3d"],
)
def test_descent_reaches_the_face_and_a_batch_fits_as_its_members_do(problem, terms):
    model, maps, starts, truth = problem
    fits = descend(model, 2, maps[2], descend(model, 0, maps[0], starts, terms, 3), terms, 3)
    assert error(points(model, starts[:, 0]), truth).min() > 5
    assert error(points(model, fits.best(1)[:, 0]), truth).max() < 2.5

    together = descend(model, 1, maps[1], starts, terms, 2)
    for face, start in ((0, 1), (2, 2)):
        alone = descend(
            model, 1, maps[1][face : face + 1], starts[face : face + 1, start : start + 1], terms, 2
        )
        assert_close(points(model, alone)[0, 0], points(model, together)[face, start], atol=1e-4, rtol=0)


def test_a_member_that_cannot_be_solved_fails_alone(problem):
    model, maps, starts, _ = problem
    spoilt = maps[1].index_fill(0, torch.tensor([1]), torch.nan)
    fits, clean = (descend(model, 1, features, starts, TERMS, 2) for features in (spoilt, maps[1]))
    assert fits.cost.isinf().all(1).tolist() == [False, True, False]
    assert points(model, fits).isfinite().all()
    assert_close(points(model, fits)[::2], points(model, clean)[::2])


class Operators(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.calls = Counter()

    def __torch_dispatch__(self, function, _types, arguments=(), keywords=None):
        self.calls[function.overloadpacket.__name__] += 1
        return function(*arguments, **(keywords or {}))


def test_a_step_takes_the_same_few_operators_for_any_batch_and_never_waits_for_the_host(problem):
    model, maps, starts, _ = problem
    counts = []
    for faces in (torch.tensor([0, 1]), torch.arange(3).repeat(9)):
        inputs = model, 1, maps[1][faces], starts[faces], TERMS, 1
        descend(*inputs)
        with Operators() as operators:
            descend(*inputs)
        counts.append(operators.calls)
    assert counts[0] == counts[1]
    assert counts[0].total() < 330
    assert not {"_local_scalar_dense", "nonzero", "lift_fresh", "_linalg_check_errors"} & counts[0].keys()


def test_the_loop_is_captured_as_one_graph(problem):
    model, maps, starts, _ = problem
    expected = descend(model, 1, maps[1], starts, TERMS, 2)
    graph = make_fx(lambda features: descend(model, 1, features, starts, TERMS, 2).weights)(maps[1].flip(0))
    assert_close(graph(maps[1]), expected.weights)


@pytest.mark.parametrize("device", DEVICES)
def test_the_loop_stays_on_the_device_of_its_inputs(problem, device):
    """Meta tensors have no values, so any look at one from the host would raise."""
    model, maps, starts, _ = problem
    moved = deepcopy(replace(model)).to(device)
    fits = descend(moved, 1, maps[1].to(device), starts.to(device), [*TERMS, Projection3D()], 2).best(2)
    found = []
    map_tensors(lambda tensor: found.append(tensor.device.type), fits)
    assert set(found) == {device}


class TestShapePrior(TermContract):
    def make(self):
        return ShapePrior(2.0)


class TestProjection3D(TermContract):
    def make(self):
        return Projection3D()
