"""Which fits are most worth correcting: the doubtful ones that would teach most about all the others."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from facegp.workflows.corrections.habits import Chart
from facegp.workflows.report.shortlist import Entry

CANDIDATES = 1000
LEAST_DOUBT = 0.5  # even a confident fit teaches something
FLAGGED = 10.0  # the further doubt about a `review` row
TWINS = 0.03  # a person's shapes that are this near are copies of each other
CROWDING = 0.01  # each of a person's images is worth this much of the one before, so people take turns


def choose(entries: Sequence[Entry], labels: Mapping[str, Sequence[np.ndarray]], count: int) -> list[Entry]:
    """Up to `count` of the entries, which come worst first. `labels` are each person's references [N, 2].

    Each choice is the one that most reduces the variance of `habits`, given those before it.
    """
    fits = _candidates(entries, max(CANDIDATES, 2 * count))
    shapes = [(fit.person, fit.points) for fit in fits if fit.points is not None]
    labels = {person: labels.get(person, [points]) for person, points in shapes}  # a saved model has none
    chart = Chart({person: own[0] for person, own in labels.items()})
    known = [(person, points) for person, own in labels.items() for points in own]
    places = chart.place(shapes + known[:CANDIDATES])[0]
    covariance, noise = places.covariance(places), places.noise

    def observe(index: int) -> None:
        covariance[:] -= np.outer(
            covariance[index], covariance[index] / (covariance[index, index] + noise[index])
        )

    for index in range(len(fits), len(covariance)):
        observe(index)
    worth = np.log([LEAST_DOUBT + 1 - (fit.value or 0) + FLAGGED * (fit.status == "review") for fit in fits])
    chosen, departures = [], places.departures[: len(fits)]
    for _ in range(min(count, len(fits))):
        taught = ((covariance**2).sum(1) / (covariance.diagonal() + noise))[: len(fits)]
        best = int((worth + np.log(taught + 1e-12)).argmax())
        chosen.append(fits[best])
        own = places.people[: len(fits)] == places.people[best]
        observe(best)
        worth += np.log(1.001 - np.exp(-np.sum((departures - departures[best]) ** 2, 1) / TWINS**2) * own)
        worth += np.log(CROWDING) * own
        worth[best] = -np.inf
    return chosen


def _candidates(entries: Sequence[Entry], count: int) -> list[Entry]:
    """Each person's worst fit, then each one's second worst, and so on."""
    fits = {(e.person, e.image, e.frame): e for e in entries if e.status in ("review", "ok")}
    seen, turns = Counter[str](), []
    for fit in fits.values():
        turns.append((seen[fit.person], fit))
        seen[fit.person] += 1
    return [fit for _, fit in sorted(turns, key=lambda pair: pair[0])[:count]]
