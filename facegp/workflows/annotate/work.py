"""Decoding and fitting in a pool of threads, with each result committed as it comes."""

import os
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import torch
from tqdm import tqdm

from facegp.annotator import Annotator
from facegp.errors import InputError
from facegp.io.journal import Journal, Piece
from facegp.io.video import frame_count, is_video
from facegp.workflows.annotate.clips import Window, fit_window, windows
from facegp.workflows.annotate.plan import Item, Person, Plan
from facegp.workflows.annotate.stills import fit_stills

MOST_THREADS = 8  # on a CPU, more would only queue for Python's interpreter lock
CPU_TASK, GPU_TASK = 64, 256  # stills in a task


@dataclass(frozen=True)
class Crew:
    """One process's share of the work."""

    annotator_of: Callable[[Person], Annotator]
    extras: tuple[str, ...]  # the further columns to keep
    device: torch.device
    workers: int | None = None
    batch_size: int | None = None
    rank: int = 0
    processes: int = 1

    def work(self, plan: Plan, state: Path) -> None:
        with Journal(state, self.rank) as journal, self._pool() as (pool, threads):
            shares = list(self._shares(plan, journal))
            total = sum(_frames(item) for _, tasks in shares for task in tasks for item in task)
            running: deque[Future[list[Piece]]] = deque()
            with tqdm(total=total, unit=" images", disable=True if self.rank else None) as bar:
                for future in chain(self._submitted(pool, shares, journal), [None]):
                    running += [future] if future else []
                    while len(running) > (threads + 1 if future else 0):
                        journal.add(pieces := running.popleft().result())
                        bar.update(sum(max(piece.count, piece.first == 0) for piece in pieces))

    def _shares(self, plan: Plan, journal: Journal) -> Iterator[tuple[Person, list[list[Item]]]]:
        """This process's unfinished tasks, by person. Tasks are dealt the same way whatever is done."""
        size = self.batch_size or (CPU_TASK if self.device.type == "cpu" else GPU_TASK)
        by_person: dict[str, dict[bytes, Item]] = {}
        for item in plan.targets:
            if not (item.fault or item.person.fault):
                by_person.setdefault(item.person.name, {}).setdefault(item.key, item)
        dealt = 0
        for items in map(dict.values, by_person.values()):
            stills = [item for item in items if not is_video(item.image)]
            tasks = [stills[first : first + size] for first in range(0, len(stills), size)]
            tasks += [[item] for item in items if is_video(item.image)]
            own, dealt = tasks[(self.rank - dealt) % self.processes :: self.processes], dealt + len(tasks)
            left = [[item for item in task if not journal.is_done(item.key)] for task in own]
            if left := [task for task in left if task]:
                yield left[0][0].person, left

    def _submitted(
        self, pool: ThreadPoolExecutor, shares: list[tuple[Person, list[list[Item]]]], journal: Journal
    ) -> Iterator[Future[list[Piece]]]:
        # The next person's model is asked for early, so that no thread waits for it.
        annotators = (pool.submit(_inferring, self.annotator_of, person) for person, _ in shares)
        for (_, tasks), (annotator, _) in zip(shares, pairwise(chain(annotators, [None])), strict=True):
            assert annotator is not None
            for task in tasks:
                if not is_video(task[0].image):
                    yield pool.submit(_inferring, self._stills, annotator, task)
                elif fault := annotator.exception():
                    yield pool.submit(_failed, task, fault)
                else:
                    for window in windows(task[0]):
                        done = journal.piece(window.key, window.first)
                        if done is None or done.fault:
                            yield pool.submit(_inferring, self._window, annotator, window)

    def _stills(self, annotator: Future[Annotator], items: list[Item]) -> list[Piece]:
        if fault := annotator.exception():
            return _failed(items, fault)
        return fit_stills(annotator.result(), items, self.extras)

    def _window(self, annotator: Future[Annotator], window: Window) -> list[Piece]:
        return [fit_window(annotator.result(), window, self.extras)]

    @contextmanager
    def _pool(self) -> Iterator[tuple[ThreadPoolExecutor, int]]:
        """Whole batches in parallel use the cores better than each small operator in parallel does."""
        usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        cores, before = max(1, usable // self.processes), torch.get_num_threads()
        threads = self.workers or min(cores, MOST_THREADS if self.device.type == "cpu" else 2 * MOST_THREADS)
        each = max(1, cores // threads)
        torch.set_num_threads(each)
        pool = ThreadPoolExecutor(threads, initializer=torch.set_num_threads, initargs=(each,))
        try:
            yield pool, threads
        finally:
            pool.shutdown(cancel_futures=True)
            torch.set_num_threads(before)


def _inferring(function: Callable[..., Any], *arguments: Any) -> Any:
    with torch.inference_mode():  # the mode belongs to a thread
        return function(*arguments)


def _failed(items: list[Item], fault: BaseException) -> list[Piece]:
    if not isinstance(fault, InputError):
        raise fault
    return [Piece(item.key, fault=str(fault)) for item in items]


def _frames(item: Item) -> int:
    try:
        return (frame_count(Path(item.image)) or 1) if is_video(item.image) else 1
    except InputError:
        return 1
