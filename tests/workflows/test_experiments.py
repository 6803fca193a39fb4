"""`facegp experiment` on made-up people."""

import csv
import shutil
from pathlib import Path

import pytest
import torch
from omegaconf import OmegaConf

from facegp.errors import InputError
from facegp.io.config import CONF, configure
from facegp.io.datasets import from_manifest
from facegp.io.saved import load_prior
from facegp.training.features import FeatureTraining, Schedule
from facegp.workflows.evaluation import report
from facegp.workflows.experiments import priors as priors_module
from facegp.workflows.experiments.folds import Database, split
from facegp.workflows.experiments.learnt_features import WeightsOnly, learn_features
from facegp.workflows.experiments.priors import Priors
from facegp.workflows.experiments.runner import choose_entrants, run_experiment
from tests.people import MARKUP

QUICK = ["regressor=fslr"]
SCHEDULE = Schedule(epochs=2, steps=1, batch=2, learning_rate=0.003, measured=6, relit=0.5)


@pytest.fixture(scope="module")
def database(labelled_manifest):
    return Database("made_up", from_manifest(labelled_manifest), MARKUP)


@pytest.fixture
def run(labelled_manifest, tmp_path, monkeypatch):
    monkeypatch.setattr(report, "plot_cumulative", lambda *_: None)

    def run(*overrides):
        keys = [f"manifest={labelled_manifest}", "markup=ibug68", f"output={tmp_path}", "folds=2"]
        run_experiment(configure("experiment", [*keys, *overrides]))
        with open(tmp_path / "summary.csv", newline="") as file:
            return {row["run"]: row for row in csv.DictReader(file)}

    return run


def test_everybody_is_tested_once_and_never_trains_their_own_fold(database):
    tested = []
    for fold in split(database, None, 3, people=7, not_views=["up"]):
        people = [subject.frontal.person for subject in fold.subjects]
        others = {example.person for example in fold.training.examples}
        assert others == {f"p{number}" for number in range(1, 8)} - set(people)
        assert all([target.view for target in each.targets] == ["left", "right"] for each in fold.subjects)
        tested += people
    assert sorted(tested) == [f"p{number}" for number in range(1, 8)]


def test_every_experiment_builds_and_names_real_keys():
    keys = set()
    for path in (CONF / "experiment").glob("*.yaml"):
        experiment = OmegaConf.to_container(
            OmegaConf.create({"experiment": OmegaConf.load(path)}), resolve=True
        )
        entrants = choose_entrants(experiment["experiment"], [], has_other=True)
        assert {entrant.baseline for entrant in entrants.values()} <= {*entrants, None}
        for command in ("train", "fit"):
            keys |= {(command, tuple(getattr(each.method, command, ()))) for each in entrants.values()}
    for command, overrides in keys:
        configure(command, overrides)


def test_regressors_learn_a_turn(run, database):
    rows = run("experiment=regressors", "only=[mean_displacement,fslr]")
    assert rows["fslr"]["images"] == "24" and rows["fslr"]["CMU PIE"] == "4.0073"
    assert all(0.1 < float(row["nme"]) < 2 for row in rows.values())  # the frontal shape is off by over 4
    assert rows["fslr"]["baseline"] == "mean_displacement"


def test_models_of_real_photos_beat_those_of_other_people(run):
    bundled = [
        f"+experiment.methods.{name}.trained_on=bundled" for name in ("ground_truth_3d", "generic_aam")
    ]
    quick = [
        "experiment.methods.ground_truth_3d.fit=['preset=paper','fitter=ic2d3d','regressor=fslr']",
        "experiment.methods.generic_aam.fit=['preset=paper','regressor=fslr']",
    ]
    rows = run("experiment=annotation", "people=2", "only=[ground_truth_3d,generic_aam]", *bundled, *quick)
    assert float(rows["ground_truth_3d"]["nme"]) < float(rows["generic_aam"]["nme"]) < 4


def test_methods_share_a_prior_that_has_not_seen_the_untrained_view(run, tmp_path, monkeypatch):
    lessons, learn = [], priors_module.learn_prior

    def spy(config, examples, markup):
        lessons.append({example.view for example in examples})
        config.regressor.steps = 1
        return learn(config, examples, markup)

    monkeypatch.setattr(priors_module, "learn_prior", spy)
    rows = run(
        *("experiment=expressions", "experiment.views=[up]", "experiment.smiling=[up,left]", "people=4"),
        *("only=[default_without_faps,default_with_faps]", "+experiment.timed=true"),
    )
    assert lessons == [{"frontal", "right"}] * 2  # one for each fold
    assert all(row["images"] == "4" and float(row["nme"]) < 5 for row in rows.values())
    assert float(rows["default_with_faps"]["nme_change"]) != 0 and "Fit, CPU ms" in rows["default_with_faps"]


def test_learnt_features_resume_exactly_and_travel_in_the_prior(database, tmp_path, monkeypatch):
    few = database.without(people=["p5", "p6", "p7", "p8"], views=["up", "left"])
    priors = Priors(tmp_path / "priors", "cpu")
    learnt = priors.with_learnt_features(few, QUICK, "network", SCHEDULE)
    shutil.rmtree(learnt.with_suffix(""))
    weights = load_prior(learnt).descriptor.features.state_dict()
    assert weights["correction.4.weight"].any()

    epochs, step = [], FeatureTraining.training_step

    def interrupted_once(self, number):
        epochs.append(self.current_epoch)
        if epochs == [0, 1]:
            raise InterruptedError
        return step(self, number)

    monkeypatch.setattr(FeatureTraining, "training_step", interrupted_once)
    job = priors.configure("train", ["features=network"]), few, priors.trained(few, QUICK), SCHEDULE, tmp_path
    with pytest.raises(InterruptedError):
        learn_features(*job)
    resumed = WeightsOnly().load_checkpoint(learn_features(*job))["state_dict"]
    assert epochs == [0, 1, 1]
    torch.testing.assert_close({name: resumed[f"descriptor.features.{name}"] for name in weights}, weights)


def test_a_checkpoint_is_never_unpickled(tmp_path):
    torch.save({"state_dict": Path("any object")}, tmp_path / "last.ckpt")
    with pytest.raises(InputError, match="not a facegp checkpoint"):
        WeightsOnly().load_checkpoint(tmp_path / "last.ckpt")


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ([], "give experiment=ablation"),
        (["experiment=transfer"], "give other.data="),
        (["experiment=ablation", "only=[nothing]"], "no method nothing"),
        (["experiment=regressors", "markup=imm58"], "has 68 points"),
        (["experiment=expressions"], "view=smile"),
    ],
)
def test_mistakes_are_explained(run, overrides, message):
    with pytest.raises(InputError, match=message):
        run(*overrides)
