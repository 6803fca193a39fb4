"""Intervals from resampling people. One person's images are alike, so resampling images would flatter."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from facegp.workflows.evaluation.measures import Measure

DRAWS = 2000
COVERAGE = 0.95


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float  # NaN if there is only one person
    high: float


class Bootstrap:
    """Every measure of every run is taken on the same draws, so that their differences are paired."""

    def __init__(self, people: Sequence[str], seed: int = 0) -> None:
        """`people` names the person in each of n images."""
        names, self.person = np.unique(people, return_inverse=True)
        count = len(names)
        chances = np.full(count, 1 / count)
        draws = np.random.default_rng(seed).multinomial(count, chances, DRAWS if count > 1 else 0)
        self.weights = np.vstack([np.ones(count), draws])  # the first row is the people as they are

    def __call__(self, measure: Measure, values: np.ndarray, baseline: np.ndarray | None = None) -> Estimate:
        """The statistic of values [n], or by how much it exceeds that of `baseline` [n]."""
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # all may be left out
            drawn = self._statistics(measure, values)
            if baseline is not None:
                drawn = drawn - self._statistics(measure, baseline)
            if len(drawn) == 1:
                return Estimate(drawn[0], np.nan, np.nan)
            return Estimate(drawn[0], *np.nanquantile(drawn[1:], [(1 - COVERAGE) / 2, (1 + COVERAGE) / 2]))

    def _statistics(self, measure: Measure, values: np.ndarray) -> np.ndarray:
        kept = np.isfinite(values)
        count, total, squares = (
            self.weights @ np.bincount(self.person[kept], values[kept] ** power, self.weights.shape[1])
            for power in range(3)
        )
        if measure.statistic == "deviation":
            return np.sqrt(np.maximum(squares - total**2 / count, 0) / (count - 1))
        return total if measure.statistic == "sum" else total / count
