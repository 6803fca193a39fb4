"""What is remembered of a table as its rows go by: the totals, and a bounded number of the worst rows."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

MOST_ENTRIES, MOST_POINTS = 5000, 400_000  # on a page
BINS = 20


@dataclass(slots=True)
class Entry:
    image: str
    frame: int
    time: float | None
    person: str
    status: str
    value: float | None  # a confidence or a score
    message: str
    points: np.ndarray | None  # [N, 2]
    rank: tuple[float, ...]  # the worst sorts first
    expected: np.ndarray | None = None  # [N, 2], where the model would put the points
    marked: list[int] | None = None  # the points in doubt


@dataclass
class Shortlist:
    """The room is shared between the worst rows of each status and each person's own worst."""

    points: int  # on the largest face
    top: float = 1.0  # the value at which the histogram ends
    statuses: Counter[str] = field(default_factory=Counter)
    histogram: Counter[tuple[str, int]] = field(default_factory=Counter)  # by status and bin
    _entries: list[Entry] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.room = min(MOST_ENTRIES, MOST_POINTS // max(self.points, 1))

    def add(self, entry: Entry) -> None:
        self.statuses[entry.status] += 1
        if entry.value is not None:
            self.histogram[entry.status, min(int(entry.value / self.top * BINS), BINS - 1)] += 1
        self._entries.append(entry)
        if len(self._entries) >= 4 * self.room:
            self._entries = self.worst_first()

    def worst_first(self) -> list[Entry]:
        entries = sorted(self._entries, key=lambda entry: entry.rank)
        if len(entries) <= self.room:
            return entries
        people, seen, places = len({entry.person for entry in entries}), Counter[object](), []
        for entry in entries:
            own = entry.status, entry.person
            places.append(min(seen[entry.status] / people, seen[own]))
            seen[entry.status] += 1
            seen[own] += 1
        return [entries[index] for index in np.sort(np.argsort(places, kind="stable")[: self.room])]
