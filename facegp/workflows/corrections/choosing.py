"""Which fits are most worth correcting: the doubtful ones that are unlike each other and the references."""

from collections.abc import Mapping, Sequence

import numpy as np

from facegp.workflows.report.shortlist import Entry

NEW_POSE = 0.1  # the Procrustes distance at which a shape is half as useful as a wholly new one
LEAST_DOUBT = 0.5  # even a confident fit teaches something
CROWDING = 0.1  # each of a person's images is worth this much of the one before, so people take turns


def choose(
    entries: Sequence[Entry], references: Mapping[str, Sequence[np.ndarray]], count: int
) -> list[Entry]:
    """Up to `count` fits, the most useful first. `references` are each person's labels [N, 2]."""
    by_person: dict[str, dict[tuple[str, int], Entry]] = {}
    for entry in entries:
        if entry.status in ("review", "ok"):
            by_person.setdefault(entry.person, {})[entry.image, entry.frame] = entry
    ranked = [
        ((turn * np.log(CROWDING) + np.log(use + 1e-9)), entry)
        for person, fits in by_person.items()
        for turn, (use, entry) in enumerate(_in_turn(list(fits.values()), references.get(person, []), count))
    ]
    return [entry for _, entry in sorted(ranked, key=lambda pair: -pair[0])[:count]]


def _in_turn(fits: list[Entry], known: Sequence[np.ndarray], count: int) -> list[tuple[float, Entry]]:
    """One person's fits with their usefulness, each chosen given those before it."""
    shapes = np.stack([fit.points for fit in fits if fit.points is not None])
    doubt = np.array([LEAST_DOUBT + 1 - (fit.value or 0) + (fit.status == "review") for fit in fits])
    nearest = np.min([np.ones(len(fits)), *(_distances(shapes, shape) for shape in known)], 0)
    left, chosen = np.ones(len(fits), bool), []
    for _ in range(min(count, len(fits))):
        uses = np.where(left, doubt * nearest / (nearest + NEW_POSE), -1)
        best = int(uses.argmax())
        chosen.append((uses[best], fits[best]))
        left[best], nearest = False, np.minimum(nearest, _distances(shapes, shapes[best]))
    return chosen


def _distances(shapes: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Procrustes distances [M], from 0 to 1, of shapes [M, N, 2] to one [N, 2]."""
    placed = np.isfinite(other).all(1) & np.isfinite(shapes).all((0, 2))
    if placed.sum() < 3:  # so few points have no shape
        return np.ones(len(shapes))
    points = np.concatenate([other[None], shapes])[:, placed] @ np.array([1, 1j])
    points -= points.mean(1, keepdims=True)
    points /= np.linalg.norm(points, axis=1, keepdims=True) + 1e-9
    return np.sqrt((1 - np.abs(points[1:] @ points[0].conj()) ** 2).clip(0))
