"""The workers that build people's models, decode their targets and fit them."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any

import torch
from tqdm import tqdm

from facegp.batching import grouped, in_batches
from facegp.errors import InputError
from facegp.fitting.fitter import Fitter
from facegp.geometry.album import BATCH
from facegp.io.journal import Piece, Shard
from facegp.models.cohort import kind
from facegp.models.person import PersonModel
from facegp.workflows.annotate.clips import Window, batches, fit_windows, windows
from facegp.workflows.annotate.parallel import can_fork, in_processes, in_threads, usable_cores
from facegp.workflows.annotate.plan import Item, Person
from facegp.workflows.annotate.stills import fit_stills
from facegp.workflows.annotate.tasks import Lot, Task, cost, into_lots, people_of

MOST_WORKERS = 16  # by default, since each takes some memory
MOST_CPU_THREADS = 8  # in a process; more would only queue for Python's interpreter lock
CPU_STILLS, GPU_STILLS = BATCH, 256  # in a batch
CPU_REFERENCES, GPU_REFERENCES = 8, 48  # in a lot
MISHAPS = (RuntimeError, ValueError, TypeError, IndexError, MemoryError)  # what one odd target may cause

Job = Callable[[], list[Piece]]


@dataclass(frozen=True)
class Crew:
    """The workers of one device."""

    models_of: Callable[[list[Person]], list[PersonModel | InputError]]
    fitter: Fitter
    extras: tuple[str, ...]  # the further columns to keep
    device: torch.device
    workers: int | None = None
    batch_size: int | None = None
    neighbours: int = 1  # the crews on this machine
    may_fork: bool = True

    @property
    def stills_each(self) -> int:
        return self.batch_size or (CPU_STILLS if self.device.type == "cpu" else GPU_STILLS)

    def lots(self, tasks: list[Task], hands: int) -> list[Lot]:
        return into_lots(tasks, hands, CPU_REFERENCES if self.device.type == "cpu" else GPU_REFERENCES)

    def work(self, tasks: list[Task], shard: Shard, quiet: bool = False) -> None:
        """Commit each result as it comes."""
        if not tasks:
            return
        cores, on_cpu = usable_cores(self.neighbours), self.device.type == "cpu"
        workers = self.workers or min(cores, MOST_WORKERS)
        lots = self.lots(tasks, hands := workers if on_cpu and self.may_fork and can_fork() else 1)
        processes, costs = min(hands, len(lots)), list(map(cost, lots))
        # A lot that cannot be split, such as one long video, is shared by threads instead.
        threads = workers if processes == 1 else max(1, round(workers * max(costs) / sum(costs)))
        threads = min(threads, MOST_CPU_THREADS) if on_cpu else threads
        results = in_processes(partial(self._worker, threads), lots, processes)
        with _operator_threads(cores // workers), closing(results), _progress(tasks, quiet) as bar:
            for pieces in results:
                shard.add(pieces)
                bar.update(sum(max(piece.count, piece.first == 0) for piece in pieces))

    def _worker(self, threads: int, lots: Iterator[Lot]) -> Iterator[list[Piece]]:
        return in_threads(self._jobs(lots), threads, partial(self._start_thread, torch.get_num_threads()))

    def _jobs(self, lots: Iterator[Lot]) -> Iterator[Job]:
        built: dict[str, PersonModel | Exception] = {}
        for lot in lots:
            people = people_of(lot)
            built = {person.name: built[person.name] for person in people if person.name in built}
            if new := [person for person in people if person.name not in built]:
                made = _isolating(self.models_of, new, lambda _, error: error)
                built |= zip((person.name for person in new), made, strict=True)
            models = {name: model for name, model in built.items() if isinstance(model, PersonModel)}
            for task in lot:
                if isinstance(error := built[task.person.name], Exception):
                    yield partial(list, [_failed(Window(item, task.first), error) for item in task.items])
            tasks = [task for task in lot if task.person.name in models]
            for alike in grouped(kind(models[task.person.name]) for task in tasks):
                yield from self._batches([tasks[index] for index in alike], models)

    def _batches(self, tasks: list[Task], models: dict[str, PersonModel]) -> Iterator[Job]:
        """For people of one kind. Clips are decoded as their batches are asked for."""
        stills = partial(fit_stills, models, self.fitter, self.extras, self.batch_size)
        for some in in_batches((task.items for task in tasks if not task.is_clip), len, self.stills_each):
            yield partial(_isolating, stills, list(chain(*some)), _failed)
        clips = partial(fit_windows, models, self.fitter, self.extras)
        for batch in batches(w for task in tasks if task.is_clip for w in windows(task.items[0], task.first)):
            yield partial(_isolating, clips, batch, _failed)

    def _start_thread(self, operator_threads: int) -> None:
        torch.set_num_threads(operator_threads)
        if self.device.type == "cuda" and self.device.index is not None:
            torch.cuda.set_device(self.device)  # or every process would take memory on the first GPU too


def _isolating(
    function: Callable[[list], list], batch: list, failed: Callable[[Any, Exception], Any]
) -> list:
    """A batch that fails is done one by one, so that a member spoils no result but its own."""
    try:
        with torch.inference_mode():  # the mode belongs to a thread
            return function(batch)
    except torch.AcceleratorError:  # the device will fail on all the others too
        raise
    except MISHAPS as error:
        if len(batch) == 1:
            return [failed(batch[0], error)]
    return [result for member in batch for result in _isolating(function, [member], failed)]


def _failed(member: Item | Window, error: Exception) -> Piece:
    item, first = (member.item, member.first) if isinstance(member, Window) else (member, 0)
    if isinstance(error, InputError):
        return Piece(item.key, first, fault=str(error))
    cause = f"{type(error).__name__}: {' '.join(str(error).split())[:200]}"
    remedy = "check the file, its reference and the settings"
    return Piece(item.key, first, fault=f"{item.image} could not be fitted ({cause}); {remedy}")


def _progress(tasks: list[Task], quiet: bool) -> tqdm:
    return tqdm(total=sum(task.size for task in tasks), unit=" images", disable=quiet or None)


@contextmanager
def _operator_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(max(1, min(count, before)))
    try:
        yield
    finally:
        torch.set_num_threads(before)
