"""What is left to fit, and a pool of threads that decodes and fits it, committing each result as it comes."""

import os
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain, groupby, pairwise
from pathlib import Path
from typing import Any

import torch
from tqdm import tqdm

from facegp.annotator import Annotator
from facegp.errors import InputError
from facegp.io.journal import Journal, Piece, Shard
from facegp.io.video import frame_count, is_video
from facegp.workflows.annotate.clips import Window, batches, fit_windows, windows
from facegp.workflows.annotate.plan import Item, Person, Plan
from facegp.workflows.annotate.stills import fit_stills

MOST_THREADS = 8  # on a CPU, more would only queue for Python's interpreter lock
CPU_TASK, GPU_TASK = 64, 256  # stills in a task
MISHAPS = (RuntimeError, ValueError, TypeError, IndexError, MemoryError)  # what one odd target may cause


@dataclass(frozen=True)
class Task:
    """Some stills of one person, or one of their clips."""

    items: list[Item]
    first: int = 0  # the frame where a clip resumes

    @property
    def is_clip(self) -> bool:
        return is_video(self.items[0].image)

    def size(self) -> int:
        """In images or frames. A clip's header may be wrong."""
        if self.is_clip:
            with suppress(InputError):
                return max(1, (frame_count(Path(self.items[0].image)) or 0) - self.first)
        return len(self.items)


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
            tasks += [Task(stills[n : n + stills_each]) for n in range(0, len(stills), stills_each)]
            tasks += [Task([item], first) for item, first in left if is_video(item.image)]
    return tasks


def deal(tasks: list[Task], processes: int) -> list[list[Task]]:
    """A share for each process. Each task goes to whichever has the least so far."""
    shares: list[list[Task]] = [[] for _ in range(processes)]
    loads = [0] * processes
    for task in tasks:
        rank = loads.index(min(loads))
        shares[rank].append(task)
        loads[rank] += task.size()
    return shares


@dataclass(frozen=True)
class Crew:
    """The threads of one process."""

    annotator_of: Callable[[Person], Annotator]
    extras: tuple[str, ...]  # the further columns to keep
    device: torch.device
    workers: int | None = None
    neighbours: int = 1  # the processes on this machine

    def work(self, tasks: list[Task], shard: Shard, quiet: bool = False) -> None:
        with self._pool() as (pool, threads), tqdm(unit=" images", disable=quiet or None) as bar:
            if not bar.disable:  # counting opens every clip
                bar.reset(sum(task.size() for task in tasks))
            running: deque[Future[list[Piece]]] = deque()
            for future in chain(self._submitted(pool, tasks), [None]):
                running += [future] if future else []
                while len(running) > (threads + 1 if future else 0) or (running and running[0].done()):
                    shard.add(pieces := running.popleft().result())
                    bar.update(sum(max(piece.count, piece.first == 0) for piece in pieces))

    def _submitted(self, pool: ThreadPoolExecutor, tasks: list[Task]) -> Iterator[Future[list[Piece]]]:
        by_person = [list(own) for _, own in groupby(tasks, lambda task: task.items[0].person.name)]
        # The next person's model is asked for early, so that no thread waits for it.
        annotators = (pool.submit(_inferring, self.annotator_of, own[0].items[0].person) for own in by_person)
        for own, (annotator, _) in zip(by_person, pairwise(chain(annotators, [None])), strict=True):
            assert annotator is not None
            for task in own:
                if not task.is_clip:
                    yield pool.submit(_inferring, self._fit, fit_stills, annotator, task.items)
            clips = [task for task in own if task.is_clip]
            if clips and annotator.exception():  # there is no use in decoding them
                yield pool.submit(
                    self._fit, fit_windows, annotator, [Window(c.items[0], c.first) for c in clips]
                )
            else:
                for batch in batches(window for c in clips for window in windows(c.items[0], c.first)):
                    yield pool.submit(_inferring, self._fit, fit_windows, annotator, batch)

    def _fit(self, fit: Callable[..., list[Piece]], annotator: Future[Annotator], batch: list) -> list[Piece]:
        """A batch that fails is fitted one by one, so that a target spoils no row but its own."""
        try:
            return fit(annotator.result(), batch, self.extras)
        except torch.AcceleratorError:  # the device will fail on all the others too
            raise
        except MISHAPS as error:
            if len(batch) == 1 or annotator.exception():
                return [_failed(member, error) for member in batch]
        return [piece for member in batch for piece in self._fit(fit, annotator, [member])]

    @contextmanager
    def _pool(self) -> Iterator[tuple[ThreadPoolExecutor, int]]:
        """Whole batches in parallel use the cores better than each small operator in parallel does."""
        cores, before = _cores(self.neighbours), torch.get_num_threads()
        threads = self.workers or min(cores, MOST_THREADS if self.device.type == "cpu" else 2 * MOST_THREADS)
        each = max(1, min(cores // threads, before))
        torch.set_num_threads(each)
        pool = ThreadPoolExecutor(threads, initializer=self._start_thread, initargs=(each,))
        try:
            yield pool, threads
        finally:
            pool.shutdown(cancel_futures=True)
            torch.set_num_threads(before)

    def _start_thread(self, cores: int) -> None:
        torch.set_num_threads(cores)
        if self.device.type == "cuda" and self.device.index is not None:
            torch.cuda.set_device(self.device)  # or every process would take memory on the first GPU too


def _cores(neighbours: int) -> int:
    """This process's share of the machine. Slurm has usually bound each of its tasks to their own."""
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if int(os.environ.get("SLURM_STEP_NUM_TASKS", 1)) > 1 and "SLURM_CPUS_PER_TASK" in os.environ:
        return min(usable, int(os.environ["SLURM_CPUS_PER_TASK"]))
    return max(1, usable // neighbours)


def _inferring(function: Callable[..., Any], *arguments: Any) -> Any:
    with torch.inference_mode():  # the mode belongs to a thread
        return function(*arguments)


def _failed(member: Item | Window, error: Exception) -> Piece:
    item, first = (member.item, member.first) if isinstance(member, Window) else (member, 0)
    if isinstance(error, InputError):
        return Piece(item.key, first, fault=str(error))
    cause = f"{type(error).__name__}: {' '.join(str(error).split())[:200]}"
    remedy = "check the file, its reference and the settings"
    return Piece(item.key, first, fault=f"{item.image} could not be fitted ({cause}); {remedy}")
