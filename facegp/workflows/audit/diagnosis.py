"""The likely cause of labels that depart from what is expected."""

from dataclasses import dataclass, field

import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor

from facegp.workflows.audit.expectation import Expectation

SUSPECT = 6.0  # the score, in deviations, from which a cause is named
STILL_ODD, MOST_STRAYS = 4.5, 14  # the same for further points, once one is suspect
ASTRAY = 2.5  # deviations: labels whose median point is this remote are suspect as a whole
MENDED = 0.5  # renumbering explains a fault if it leaves less than this share of the score
MOVE_COST = 0.03  # face-frame units that a point must gain to take another's number

WRONG_IMAGE, SWAPPED, REVERSED, DISORDERED, SHIFTED = CAUSES = (
    *("wrong image", "swapped sides", "reversed order", "wrong order", "shifted point"),
)


@dataclass(frozen=True)
class Finding:
    score: float
    cause: str = "ok"
    part: str = ""
    detail: str = ""
    points: list[int] = field(default_factory=list)  # those in doubt


def diagnose(
    labels: Tensor, visible: Tensor, expected: Tensor, expectation: Expectation, parts: list[str]
) -> Finding:
    """Labels and expected points [Q, 2] are in the face frame. `parts` names each point's."""

    def scores(order: Tensor) -> tuple[Tensor, float]:
        """Each point's oddness, and the same for the labels as a whole, if they are renumbered."""
        departures, seen = labels[order] - expected, visible[order]
        whole = float(expectation.remoteness(departures)[seen].median())
        return expectation.oddness(departures, seen), SUSPECT * whole / ASTRAY

    numbers = torch.arange(len(labels))
    oddness, whole = scores(numbers)
    worst = int(oddness.argmax())
    score = max(float(oddness[worst]), whole)
    if score < SUSPECT:
        return Finding(score, part=parts[worst])

    strays = _strays(labels - expected, visible, expectation) or [worst]
    doubted = {parts[point] for point in strays}
    free = torch.tensor([whole >= SUSPECT or part in doubted for part in parts])
    order = _renumbering(labels, visible, expected, free)
    left, whole_left = scores(order)
    # A point that has strayed onto a neighbour's place gains from renumbering too.
    one_stray = whole < SUSPECT and strays == [worst]
    if not one_stray and max(float(left[strays].max()), whole_left) < max(MENDED * score, SUSPECT):
        return _misnumbered(score, order, labels, expected, parts)
    if whole > max(SUSPECT, 0.3 * score) and whole_left > 0.5 * SUSPECT:
        return Finding(score, WRONG_IMAGE, "all", points=numbers[visible].tolist())
    gap = 100 * float((labels - expected)[worst].norm())
    detail = f"point {worst} is {gap:.0f}% of the eye distance from its expected place"
    if strays[1:]:
        detail += f"; see also {_listed(sorted(strays[1:]))}"
    return Finding(score, SHIFTED, parts[worst], detail, strays)


def _strays(departures: Tensor, visible: Tensor, expectation: Expectation) -> list[int]:
    """The odd points, the oddest first. Each makes its neighbours look odd, so it is set aside in turn."""
    strays, others = list[int](), visible.clone()
    while others.sum() > 1 and len(strays) < MOST_STRAYS:
        oddness, point = expectation.oddness(departures, others).max(0)
        if oddness < STILL_ODD:
            break
        strays.append(int(point))
        others[point] = False
    return strays


def _renumbering(labels: Tensor, visible: Tensor, expected: Tensor, free: Tensor) -> Tensor:
    """[Q], for each expected point, the label that suits it best. Only `free` ones [Q] change places."""
    moving = (1 - torch.eye(len(labels))) * torch.where(free[:, None] & free, MOVE_COST**2, 1e9)
    costs = torch.cdist(expected, labels).square() * visible + moving
    return torch.from_numpy(linear_sum_assignment(costs)[1])


def _misnumbered(score: float, order: Tensor, labels: Tensor, expected: Tensor, parts: list[str]) -> Finding:
    # Close neighbours change places by chance, so only the long moves tell the cause.
    lengths = (expected[order] - expected).norm(dim=1)
    moved = (lengths > 0.25 * lengths.max()).nonzero()[:, 0]
    points, touched = moved.tolist(), sorted({parts[point] for point in moved})
    # How the moved points' spread is carried over: a reflection turns one direction round.
    wanted, given = (side[moved] - side[moved].mean(0) for side in (expected, labels))
    carried = wanted.T @ given
    reflected = carried.det() < 0 or carried.trace() < -0.8 * wanted.square().sum()
    crossing = expected[moved, 0] * expected[order[moved], 0] < 0
    if len(touched) > 1 and crossing.float().mean() > 0.7:
        part = "all" if len(touched) > 4 else "+".join(touched)
        return Finding(score, SWAPPED, part, "left and right seem to be exchanged", points)
    part = max(touched, key=lambda name: sum(parts[point] == name for point in points))
    if reflected and (len(points) > 2 or parts.count(part) <= 5):
        return Finding(
            score, REVERSED, part, f"points {_listed(points)} seem to run the other way round", points
        )
    return Finding(
        score, DISORDERED, part, f"points {_listed(points)} seem to be in each other's places", points
    )


def _listed(points: list[int]) -> str:
    return ", ".join(map(str, points[:12])) + (" and more" if points[12:] else "")
