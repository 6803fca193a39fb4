"""The measures and their intervals, on errors that are known by construction."""

import numpy as np
import pytest
import torch

from facegp.geometry.landmarks import Landmarks
from facegp.workflows.evaluation.bootstrap import Bootstrap
from facegp.workflows.evaluation.measures import MEASURES, can_be_scored, measure_images
from tests.people import MARKUP, portrait


def labels(count=1):
    return Landmarks.from_points(portrait().points.double().repeat(count, 1, 1))


def moved(truth, percent):
    """Every point to the right, by so many percent of the eye distance."""
    distances = torch.tensor(percent) * MARKUP.eye_distance(truth.points) / 100
    return truth.points + distances[:, None, None] * torch.tensor([1, 0])


def test_errors_are_capped_and_a_missing_prediction_fails():
    truth = labels(4)
    values = measure_images(moved(truth, [2.0, 9.0, 50.0, torch.nan]), truth, MARKUP)
    assert values.keys() == MEASURES.keys()
    assert values["nme"] == pytest.approx([2, 9, 10, 10])
    assert values["failed"].tolist() == [0, 100, 100, 100]
    assert values["auc"] == pytest.approx([0.75, 0, 0, 0])
    assert values["paper_failures"].tolist() == [0, 1, 1, 1]
    assert np.isnan(values["paper_rmse"]).tolist() == [False, True, True, True]
    assert np.isnan(values["rmse"]).tolist() == [False, False, False, True]


def test_the_outline_counts_only_where_it_is_asked_for():
    truth = labels()
    predicted = truth.points.clone()
    predicted[0, 0] += torch.tensor([3, 4])
    values = measure_images(predicted, truth, MARKUP)
    assert values["rmse"] == values["nme"] == values["paper_rmse"] == 0
    assert values["rmse_all"] == pytest.approx(5 / 68**0.5)
    assert values["nme_all"] == pytest.approx(100 * 5 / 68 / float(MARKUP.eye_distance(truth.points)))


def test_hidden_labels_are_masked():
    truth = labels(2)
    predicted = moved(truth, [1.0, 1.0])
    predicted[:, 30] = torch.nan
    truth.visible[0, 30] = False
    assert measure_images(predicted, truth, MARKUP)["nme"] == pytest.approx([1, 10])
    truth.visible[1, 36] = False  # an outer eye corner
    assert can_be_scored(truth, MARKUP).tolist() == [True, False]


def test_the_papers_measure_scales_the_face():
    points = labels().points
    size = points.amax(1) - points.amin(1)
    truth = Landmarks.from_points(points / size * torch.tensor([280, 300]))
    values = measure_images(truth.points + torch.tensor([0, 2.52]), truth, MARKUP)
    assert values["paper_rmse"] == pytest.approx(1.26)
    assert values["paper_error_mm"] == pytest.approx(1.49, abs=0.02)  # as the expression paper converts it


def test_intervals_are_over_people_not_images():
    values = np.random.default_rng(0).normal(3, 1, 40)
    people = [f"p{number}" for number in range(40)]
    once = Bootstrap(people)(MEASURES["nme"], values)
    repeated = Bootstrap(people * 25)(MEASURES["nme"], np.tile(values, 25))
    assert once.high - once.low == pytest.approx(2 * 1.96 * values.std() / 40**0.5, rel=0.1)
    assert (repeated.value, repeated.low, repeated.high) == pytest.approx(
        (values.mean(), once.low, once.high)
    )


def test_pairing_finds_a_change_that_people_differ_by_far_more_than():
    values = np.random.default_rng(0).normal(3, 1, 40)
    change = Bootstrap(list(map(str, range(40))))(MEASURES["nme"], values + 0.01, values)
    assert (change.low, change.high) == pytest.approx((0.01, 0.01))


def test_statistics_pass_over_images_that_are_left_out():
    bootstrap, values = Bootstrap(["a"] * 4), np.array([1, 2, 6, np.nan])
    estimates = [bootstrap(MEASURES[name], values) for name in ("rmse", "paper_failures", "paper_deviation")]
    assert [estimate.value for estimate in estimates] == pytest.approx([3, 9, 7**0.5])
    assert np.isnan(estimates[0].low)  # one person gives no interval
