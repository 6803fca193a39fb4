"""Using all of a machine's cores. Whole batches in parallel do that better than each small operator does."""

import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from multiprocessing.connection import Connection, wait
from typing import Any, TypeVar

import torch

from facegp.errors import InputError

Work = TypeVar("Work")
Result = TypeVar("Result")


def usable_cores(neighbours: int) -> int:
    """This process's share of the machine. Slurm has usually bound each of its tasks to their own."""
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if int(os.environ.get("SLURM_STEP_NUM_TASKS", 1)) > 1 and "SLURM_CPUS_PER_TASK" in os.environ:
        return min(usable, int(os.environ["SLURM_CPUS_PER_TASK"]))
    return max(1, usable // neighbours)


def can_fork() -> bool:
    """Forking is safe only on Linux. A process that starts afresh would take seconds to import torch."""
    return sys.platform == "linux" and not multiprocessing.current_process().daemon


def in_threads(
    jobs: Iterable[Callable[[], Result]], count: int, start: Callable[[], None]
) -> Iterator[Result]:
    """The jobs' results in order. They are drawn only a little ahead. Each new thread calls `start` first."""
    if count == 1:
        yield from (job() for job in jobs)
        return
    pool, running = ThreadPoolExecutor(count, initializer=start), deque[Future[Result]]()
    try:
        for job in jobs:
            running.append(pool.submit(job))
            while len(running) > count or (running and running[0].done()):
                yield running.popleft().result()
        yield from (future.result() for future in running)
    finally:
        pool.shutdown(cancel_futures=True)


def in_processes(
    worker: Callable[[Iterator[Work]], Iterator[Result]], works: Sequence[Work], count: int
) -> Generator[Result, None, None]:
    """The results of forked workers as they come. Each is handed the next of the `works` when it is ready.

    Unlike threads, they never queue for Python's interpreter lock. None of them outlives this process.
    """
    if count == 1:
        yield from worker(iter(works))
        return
    context, turns, processes = multiprocessing.get_context("fork"), iter(range(len(works))), {}
    try:
        for _ in range(count):
            ours, theirs = context.Pipe()
            process = context.Process(target=_serve, args=(worker, works, theirs), daemon=True)
            process.start()
            processes[ours] = process
            theirs.close()
        while processes:
            pipe: Any = wait(list(processes))[0]
            try:
                if (result := pipe.recv()) is None:
                    pipe.send(next(turns, None))
                    continue
            except (EOFError, OSError):
                (process := processes.pop(pipe)).join()
                if process.exitcode:
                    raise InputError(_why(process.exitcode)) from None
            else:
                yield result
    finally:
        for process in processes.values():
            process.kill()
            process.join()


def exit_with_parent() -> None:
    """The folder's lock must go with the process that took it, and after that nobody may write there."""

    def watch(parent: multiprocessing.process.BaseProcess) -> None:
        parent.join()
        os._exit(1)

    if parent := multiprocessing.parent_process():
        threading.Thread(target=watch, args=(parent,), daemon=True).start()


def _serve(
    worker: Callable[[Iterator[Work]], Iterator[Any]], works: Sequence[Work], pipe: Connection
) -> None:
    def next_turn() -> int | None:
        pipe.send(None)
        return pipe.recv()

    for number in signal.valid_signals():
        if callable(signal.getsignal(number)):  # Ctrl-C and a launcher's signals are the parent's to handle
            signal.signal(number, signal.SIG_IGN)
    torch.set_num_threads(1)  # the parent's OpenMP threads are not here, and waiting for them would hang
    exit_with_parent()
    for result in worker(works[turn] for turn in iter(next_turn, None)):
        pipe.send(result)


def _why(status: int) -> str:
    if status > 0:
        return "a worker stopped with the error above; the same command resumes"
    return "a worker was killed, perhaps for lack of memory; run it again with fewer workers=, and it resumes"
