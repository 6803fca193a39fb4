"""What corrections teach beyond their own person's model: how the user labels a turned or smiling face.

A correction less its fit is a sample of a Gaussian process over the fit's departure from the reference.
Points are complex numbers here, and a reference is centred and has unit norm.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

# Variances, in an arbitrary unit.
SHARED, OWN = 1.5, 0.3  # of habits that change with the pose: for everyone, and for one person
STEADY = 10.0  # of what one person's fits all get wrong; wide, so that their labels alone settle it
NOISE, POSED_NOISE = 0.6, 0.7  # of labels near the reference's pose, and what a departure of `REACH` adds
REACH = 0.17  # the departure over which habits change; a turn of 30° is about this much
SAME_MARKUP, TELLING = 0.25, 10  # references this near, with so many points, are taken to share a markup
MOST_LESSONS = 1000
FAILED = 0.25  # a fit that is this far from its correction shows a failure, not a habit


@dataclass(frozen=True)
class Places:
    """M shapes, as the process tells them apart."""

    departures: np.ndarray  # [M, 2N], padded to the largest markup
    people: np.ndarray  # [M], numbered
    markups: np.ndarray  # [M], numbered

    @property
    def noise(self) -> np.ndarray:
        """[M]"""
        return NOISE + POSED_NOISE * (self.departures**2).sum(1) / REACH**2

    def covariance(self, other: "Places") -> np.ndarray:
        """[M, M′]. Habits are zero at the reference, where the model follows the user already."""
        own, theirs = ((side.departures**2).sum(1) / (2 * REACH**2) for side in (self, other))
        ends = own[:, None] + theirs
        posed = np.exp(self.departures @ other.departures.T / REACH**2 - ends) - np.exp(-ends)
        same_person = self.people[:, None] == other.people
        shared = SHARED * (self.markups[:, None] == other.markups)
        return posed * (shared + OWN * same_person) + STEADY * same_person


class Chart:
    """People's references [N, 2], laid over each other where they share a markup. NaN is a hidden point."""

    def __init__(self, references: Mapping[str, np.ndarray]) -> None:
        self.width = max(map(len, references.values()), default=0)
        self.people: dict[str, tuple[np.ndarray, int, int]] = {}  # the reference, its number and its markup's
        firsts: list[np.ndarray] = []
        for number, (person, points) in enumerate(references.items()):
            shape = _complex(points) - np.nanmean(_complex(points))
            shape /= np.linalg.norm(np.nan_to_num(shape)) + 1e-9
            markup = next((n for n, first in enumerate(firsts) if _alike(shape, first)), len(firsts))
            if markup == len(firsts):
                firsts.append(shape)
            turn = np.exp(1j * np.angle(_laid_over(shape, firsts[markup])[1]))
            self.people[person] = shape * turn, number, markup

    def place(self, shapes: Sequence[tuple[str, np.ndarray]]) -> tuple[Places, np.ndarray]:
        """Each person's points [N, 2], and the gains [M] that lead from their pixels to the chart."""
        departures, gains = np.zeros((len(shapes), self.width), complex), np.ones(len(shapes), complex)
        for row, (person, points) in enumerate(shapes):
            departures[row, : len(points)], gains[row] = _laid_over(_complex(points), self.people[person][0])
        people, markups = np.array([self.people[person][1:] for person, _ in shapes]).reshape(-1, 2).T
        return Places(departures.view(float), people, markups), gains


class Habits:
    def __init__(self, chart: Chart, lessons: Sequence[tuple[str, np.ndarray, np.ndarray]]) -> None:
        """Each lesson is a person, a fit [N, 2] and its labels: a correction's, or a reference's."""
        places, gains = chart.place([(person, fit) for person, fit, _ in lessons])
        changes = np.zeros((len(lessons), chart.width), complex)
        for row, (_, fit, corrected) in enumerate(lessons):
            changes[row, : len(fit)] = gains[row] * np.nan_to_num(_complex(corrected - fit))
        noise = np.where(np.linalg.norm(changes, axis=1) < FAILED, places.noise, 1e9)
        self.chart, self.places = chart, places
        self.weights = np.linalg.solve(places.covariance(places) + np.diag(noise), changes)

    def applied(self, person: str, points: np.ndarray) -> np.ndarray:
        """A fit [N, 2], moved as the user would move it."""
        place, [gain] = self.chart.place([(person, points)])
        change = (place.covariance(self.places) @ self.weights)[0, : len(points)] / gain
        return points + change.view(float).reshape(-1, 2)


def _complex(points: np.ndarray) -> np.ndarray:
    return points[:, 0].astype(float) + 1j * points[:, 1]


def _laid_over(shape: np.ndarray, reference: np.ndarray) -> tuple[np.ndarray, complex]:
    """What is left [N] when a similarity has brought a shape nearest to a reference, and its gain."""
    both, left = np.isfinite(shape + reference), np.zeros(len(shape), complex)
    if both.sum() < 3:  # too few to tell a pose or a size; at this gain every change counts as a failure
        return left, 1e3
    source, target = (points[both] - points[both].mean() for points in (shape, reference))
    gain = np.vdot(source, target) / (np.vdot(source, source) + 1e-12)
    left[both] = gain * source - target
    return left, gain or 1e3


def _alike(shape: np.ndarray, other: np.ndarray) -> bool:
    if len(shape) != len(other) or np.isfinite(shape + other).sum() < TELLING:
        return False
    return bool(np.linalg.norm(_laid_over(shape, other)[0]) < SAME_MARKUP)
