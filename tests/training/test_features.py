"""The feature network, and its training through the fit."""

from dataclasses import replace

import pytest
import torch

from facegp.io.datasets import from_manifest
from facegp.models.descriptor import Descriptor
from facegp.models.network import FeatureNetwork
from facegp.training.collection import collect
from facegp.training.features import FeatureTraining, Pairs, Schedule
from tests.people import MARKUP

SCHEDULE = Schedule(epochs=1, steps=1, batch=2, learning_rate=0.003, measured=16, relit=0.0)


@pytest.fixture(scope="module")
def pairs(labelled_manifest, prior):
    torch.manual_seed(0)
    return Pairs.of(collect(from_manifest(labelled_manifest)[:16], MARKUP), prior)


def test_the_network_starts_at_the_fixed_features(pairs, prior):
    fixed = prior.descriptor
    untrained = Descriptor(FeatureNetwork(), fixed.normaliser, fixed.samplers)
    torch.testing.assert_close(untrained(pairs.real[:2]), fixed(pairs.real[:2]))


def test_steps_fit_only_people_whom_the_appearance_has_not_seen(pairs, prior, fitter, monkeypatch):
    training, measured = FeatureTraining(FeatureNetwork(), prior, pairs, fitter, SCHEDULE), []
    monkeypatch.setattr(training, "measure_looks", measured.append)
    training.on_train_epoch_start()
    seen, fitted = (set(pairs.person[rows].tolist()) for rows in (measured[0], training.fitted))
    assert len(seen) == len(fitted) == 2 and not seen & fitted
    assert pairs.informative[training.fitted].all()


def test_gradients_through_the_fit_lower_its_error(pairs, prior, fitter):
    torch.manual_seed(0)
    training = FeatureTraining(FeatureNetwork(), prior, pairs, fitter, SCHEDULE)
    training.on_train_epoch_start()
    [optimiser], _ = training.configure_optimizers()
    batch = pairs[training.fitted[:2]]
    batch = replace(batch, points=batch.points + torch.tensor([0, 0.01]))  # another habit of labelling
    errors = []
    for _ in range(10):
        torch.manual_seed(0)  # the same starts
        optimiser.zero_grad()
        error = training.errors(batch).mean()
        error.backward()
        optimiser.step()
        errors.append(error.item())
    assert errors[0] < 4
    assert errors[-1] < 0.9 * errors[0]
