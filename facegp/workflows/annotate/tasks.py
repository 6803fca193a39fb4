"""What is left to fit, and how it is shared out. Costs are in the time of one still."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from facegp.batching import grouped
from facegp.errors import InputError
from facegp.io.journal import Journal
from facegp.io.video import frame_count, is_video
from facegp.workflows.annotate.plan import Item, Person, Plan

FRAME_COST, REFERENCE_COST = 0.25, 20
LEAST_LOT = 64  # a smaller one would not repay building its models


@dataclass(frozen=True)
class Task:
    """Some stills of one person, or one of their clips."""

    items: list[Item]
    first: int = 0  # the frame where a clip resumes

    @property
    def person(self) -> Person:
        return self.items[0].person

    @property
    def is_clip(self) -> bool:
        return is_video(self.items[0].image)

    @cached_property
    def size(self) -> int:
        """In images or frames. A clip's header may be wrong."""
        if self.is_clip:
            with suppress(InputError):
                return max(1, (frame_count(Path(self.items[0].image)) or 0) - self.first)
        return len(self.items)


Lot = list[Task]  # what one worker takes on at once; its people's models are built and fitted together


def unfinished(plan: Plan, state: Path, stills_each: int) -> list[Task]:
    """The tasks that are left, person by person. A target that is listed twice is fitted once."""
    by_person: dict[str, dict[bytes, Item]] = {}
    for item in plan.targets:
        if not (item.fault or item.person.fault):
            by_person.setdefault(item.person.name, {}).setdefault(item.key, item)
    tasks = []
    with Journal(state) as journal:
        for items in by_person.values():
            left = [(item, n) for key, item in items.items() if (n := journal.next_frame(key)) is not None]
            stills = [item for item, _ in left if not is_video(item.image)]
            batches = -(
                -len(stills) // stills_each
            )  # of even sizes, as a small one costs more for each still
            tasks += [
                Task(stills[n * len(stills) // batches : (n + 1) * len(stills) // batches])
                for n in range(batches)
            ]
            tasks += [Task([item], first) for item, first in left if is_video(item.image)]
    return tasks


def into_lots(tasks: list[Task], workers: int, most_references: int) -> list[Lot]:
    """Lots that shrink toward the end, so that workers who take them in turn finish together.

    This is guided self-scheduling (Polychronopoulos and Kuck 1987). A person is split only if they are too
    much for one lot, since each worker must build their model. Neighbours have about as many targets.
    """
    people = [[tasks[index] for index in own] for own in grouped(task.person.name for task in tasks)]
    people.sort(key=cost, reverse=True)
    lots: list[Lot] = []
    left, room, seats = sum(map(cost, people)), 0.0, 0
    for own in people:
        references = _references(own[0].person)
        if cost(own) > room or references > seats:
            room = 0
        for task in own:
            if room <= 0:
                lots.append([])
                room, seats = max(LEAST_LOT, left / (2 * workers - 1)), most_references
            if not lots[-1] or task is own[0]:
                room, seats = room - REFERENCE_COST * references, seats - references
            lots[-1].append(task)
            room, left = room - _fitting(task), left - _fitting(task)
        left -= REFERENCE_COST * references
    return lots


def deal(lots: list[Lot], processes: int) -> list[list[Task]]:
    """A share for each process. Each lot goes to whichever has the least so far."""
    shares: list[list[Task]] = [[] for _ in range(processes)]
    loads = [0.0] * processes
    for lot in lots:
        rank = loads.index(min(loads))
        shares[rank] += lot
        loads[rank] += cost(lot)
    return shares


def people_of(lot: Lot) -> list[Person]:
    return list({task.person.name: task.person for task in lot}.values())


def cost(lot: Lot) -> float:
    return sum(map(_fitting, lot)) + REFERENCE_COST * sum(map(_references, people_of(lot)))


def _fitting(task: Task) -> float:
    return task.size * (FRAME_COST if task.is_clip else 1)


def _references(person: Person) -> int:
    return max(1, len(person.references))
