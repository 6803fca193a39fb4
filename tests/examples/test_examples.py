"""Each example passes its contract, and works through its YAML."""

import sys
import warnings
from pathlib import Path

import pytest
import torch
from hydra.utils import get_class

import facegp
from facegp import contracts
from facegp.io.config import configure
from facegp.io.labels import FORMATS, Face, read_landmarks, write_faces
from facegp.models.features import Orientations
from facegp.workflows.annotate.job import annotate
from tests.people import error, shot, write_shot

EXAMPLES = Path(__file__).parents[2] / "examples"
FOUND = f"hydra.searchpath=['file://{EXAMPLES / 'conf'}']"
HAS_YUNET = Path(torch.hub.get_dir(), "checkpoints", "yunet_final.pth").exists()


@pytest.fixture(autouse=True)
def importable(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    yield
    FORMATS.pop("yx", None)
    sys.modules.pop("my_format", None)


class TestRegressor(contracts.RegressorContract):
    def make(self):
        return get_class("my_regressor.SharedSlope")()


class TestFeatures(contracts.FeatureContract):
    def make(self):
        return get_class("my_features.SplitGradients")()


class TestOrientations(contracts.FeatureContract):
    def make(self):
        return Orientations()


class TestTerm(contracts.TermContract):
    def make(self):
        return get_class("my_term.Together")(62, 66, 0.01)


class TestFormat(contracts.FormatContract):
    def make(self):
        return get_class("my_format.RowColumn")()


@pytest.mark.skipif(not HAS_YUNET, reason="YuNet's weights have not been downloaded")
class TestYuNet(contracts.LocatorContract):
    def make(self):
        return get_class("my_locator.YuNet")()


class TestYuNetsRows(contracts.LocatorContract):
    """The example, with the network replaced by rows in its documented layout."""

    def make(self):
        points = shot().points - shot().points.mean(0) + read_landmarks(PORTRAIT).landmarks.points.mean(0)
        marks = [points[36:42].mean(0), points[42:48].mean(0), *points[[30, 48, 54]]]
        row = torch.cat([points.amin(0), points.amax(0), *marks, torch.ones(1)]).float()[None]

        class Rows(torch.nn.Module):
            def forward(self, images):
                return [row[: int(image.std() > 1)] for image in images]

        locator = object.__new__(get_class("my_locator.YuNet"))
        locator.detect = Rows()
        return locator


PORTRAIT = Path(facegp.__file__).parent / "data" / "portrait.pts"


@pytest.mark.parametrize("choice", ["regressor=shared_slope", "regressor=matern", "features=split_gradients"])
def test_a_stage_is_replaced_by_its_yaml(choice, tmp_path, annotator):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        own = facegp.enrol(write_shot(shot(), tmp_path / "me.png"), overrides=[FOUND, choice])
    target = shot(0, 15)
    points = own.annotate([target.image]).points
    assert error(points[0], target.points) < 2.5
    assert not torch.allclose(points, annotator.annotate([target.image]).points, atol=1e-3)
    assert any("without its learnt appearance" in str(each.message) for each in caught) == (
        "features" in choice
    )


def test_a_term_joins_the_objective(tmp_path, annotator):
    own = facegp.enrol(write_shot(shot(), tmp_path / "me.png"), overrides=[FOUND, "fitter=closed_lips"])
    free, held = (each.annotate([shot().image]).shape[0] for each in (annotator, own))
    assert (held[62] - held[66]).norm() < 0.3 * (free[62] - free[66]).norm()


def test_a_format_and_a_markup_work_in_a_run(tmp_path):
    chosen, target = [36, 45, 30, 48, 54, 8], shot(0, 10)
    reference = write_shot(shot(), tmp_path / "me.png", labelled=False)
    labels = facegp.Landmarks.from_points(shot().points[chosen].double())
    write_faces([Face(labels, reference)], tmp_path / "me.pts", "pts")
    paths = f"reference={reference}", f"input={write_shot(target, tmp_path / 'a.png', False)}"
    keys = FOUND, "preset=yx", f"markup={EXAMPLES / 'six_points.yaml'}", f"output={tmp_path / 'out'}"
    annotate(configure("fit", [*paths, *keys]))
    found = read_landmarks(next((tmp_path / "out").rglob("a.yx"))).landmarks.points
    assert (found - target.points[chosen]).norm(dim=-1).mean() < 2
