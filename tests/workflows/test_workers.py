"""Work is shared out whole, and forked workers give the rows of one thread."""

import multiprocessing
import os
import random
import signal
import time
from collections import Counter
from pathlib import Path

import pytest
from filelock import FileLock

from facegp.errors import InputError
from facegp.workflows.annotate import parallel, tasks, work
from facegp.workflows.annotate.plan import Item, Person
from facegp.workflows.annotate.tasks import Task, cost, deal, into_lots, people_of
from tests.cli.running import (
    ROOT,
    assert_same_rows,
    drifting,
    finished,
    fit,
    python,
    refusal,
    write_clip,
    write_photos,
)

forking = pytest.mark.skipif(not parallel.can_fork(), reason="workers are threads here")
KILLED_WHILE_ITS_WORKERS_ARE_BUSY = """
import os, signal, sys, time
from facegp.cli.main import main
from facegp.io.journal import Shard
from facegp.workflows.annotate import tasks, work

def add(shard, pieces, add=Shard.add):
    add(shard, pieces)
    os.kill(os.getpid(), signal.SIGKILL)

Shard.add, tasks.LEAST_LOT, work.fit_windows = add, 1, lambda *_: time.sleep(600)
main(sys.argv[1:])
"""


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def crowd(tmp_path_factory):
    """Three people's photos, a clip and a faceless reference; and the rows that one thread gives them."""
    folder, lines = tmp_path_factory.mktemp("crowd"), ["person,image,landmarks"]
    for person, count in enumerate((3, 1, 2)):
        write_photos(folder, count, person)
        lines += [f"{person},p{person}.png,p{person}.pts", f"{person},photos{person},"]
    write_clip(folder / "photos1/clip.mp4", drifting(6)[0])
    (folder / "blank.pgm").write_bytes(b"P5 64 64 255 " + bytes(64 * 64))
    (folder / "people.csv").write_text("\n".join([*lines, "nobody,blank.pgm,p0.pts", "nobody,photos2,"]))
    arguments = [f"manifest={folder / 'people.csv'}", "device=cpu"]
    rows = fit(*arguments, "workers=1", "batch_size=1", output=folder / "out")
    assert [row.status for row in rows[-2:]] == ["error"] * 2 and "no face was found" in rows[-1].message
    return arguments, rows


def stills(sizes):
    people = [Person(str(number)) for number in range(len(sizes))]
    return [
        Task([Item(person, "a.jpg")] * min(64, size - first))
        for person, size in zip(people, sizes, strict=True)
        for first in range(0, size, 64)
    ]


@pytest.mark.parametrize("seed", range(12))
def test_lots_hold_every_task_once_and_keep_the_workers_evenly_busy(seed):
    chance = random.Random(seed)
    sizes = chance.choices(chance.choice([[5], [400], [1, 3, 40, 3000]]), k=chance.choice([60, 300]))
    given, workers = stills(sizes), chance.choice([1, 2, 8])
    lots = into_lots(given, workers, 12)
    assert Counter(id(task) for lot in lots for task in lot) == Counter(map(id, given))
    assert max(len(people_of(lot)) for lot in lots) <= 12
    assert sum(len(people_of(lot)) for lot in lots) <= len(sizes) + 8 * (workers - 1)
    assert max(map(cost, deal(lots, workers))) < cost(given) / workers * 1.1 + 100


def test_one_person_s_photos_are_shared_but_a_few_are_not():
    assert all(deal(into_lots(stills([1000]), 4, 12), 4))
    assert len(into_lots(stills([30]), 4, 12)) == 1


@pytest.mark.parametrize("way", ["one lot", "threads", pytest.param("processes", marks=forking)])
def test_the_rows_do_not_depend_on_how_the_work_is_shared(crowd, way, monkeypatch):
    def noting(*arguments, fit=work.fit_stills):
        Path(f"{os.getpid()}.pid").touch()
        return fit(*arguments)

    arguments, expected = crowd
    monkeypatch.setattr(work, "fit_stills", noting)
    monkeypatch.setattr(work, "can_fork", lambda: way == "processes")
    monkeypatch.setattr(tasks, "LEAST_LOT", 1)
    assert_same_rows(fit(*arguments, "workers=1" if way == "one lot" else "workers=3"), expected)
    assert Path(f"{os.getpid()}.pid").exists() != (way == "processes")


def test_a_class_from_outside_is_never_forked(crowd, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples")
    monkeypatch.setattr(tasks, "LEAST_LOT", 1)
    monkeypatch.delattr(os, "fork", raising=False)
    rows = fit(
        *crowd[0], "workers=2", f"hydra.searchpath=[file://{ROOT}/examples/conf]", "fitter=closed_lips"
    )
    assert [row.status for row in rows] == [row.status for row in crowd[1]]


@forking
def test_workers_die_with_their_parent_and_the_same_command_resumes(crowd):
    """Were one left, it would hold the folder's lock and the output streams."""
    arguments, expected = crowd
    command = python("-c", KILLED_WHILE_ITS_WORKERS_ARE_BUSY, "fit", *arguments, "workers=3", "output=out")
    assert finished(command)[0] == -signal.SIGKILL
    FileLock("out/.facegp/lock", timeout=10).acquire().__exit__(None, None, None)
    assert not Path("out/landmarks.csv").exists()
    assert_same_rows(fit(*arguments), expected)


@forking
def test_a_worker_that_is_killed_stops_the_run_with_a_message(crowd, monkeypatch):
    arguments, expected = crowd
    with monkeypatch.context() as patch:
        patch.setattr(tasks, "LEAST_LOT", 1)
        patch.setattr(work, "fit_windows", lambda *_: os.kill(os.getpid(), signal.SIGKILL))
        assert "a worker was killed" in refusal(*arguments, "workers=2")
    assert not Path("out/landmarks.csv").exists() and not multiprocessing.active_children()
    assert_same_rows(fit(*arguments), expected)


@forking
def test_each_work_is_done_once_and_a_failure_or_leaving_early_stops_every_worker(capfd):
    def inverses(numbers):
        for number in numbers:
            time.sleep(600 * (number < 0))
            yield number, 1 / number

    assert sorted(parallel.in_processes(inverses, range(1, 50), 3)) == [(n, 1 / n) for n in range(1, 50)]
    with pytest.raises(InputError, match="the error above"):
        list(parallel.in_processes(inverses, [-1, 0], 2))
    assert "ZeroDivisionError" in capfd.readouterr().err
    results = parallel.in_processes(inverses, [-1, 2], 2)
    assert next(results) == (2, 0.5)
    results.close()
    assert not multiprocessing.active_children()
