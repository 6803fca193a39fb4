"""Several processes give the rows of one."""

import socket
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from facegp.cli.main import main
from facegp.io.journal import Shard
from facegp.workflows.annotate import tasks
from tests.cli.running import (
    ROOT,
    assert_same_rows,
    drifting,
    finished,
    fit,
    python,
    refusal,
    rows_in,
    write_clip,
    write_photos,
)


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def keys_by_process():
    keys = []
    for path in sorted(Path("out/.facegp").glob("results*.sqlite")):
        with closing(sqlite3.connect(path)) as shard:
            keys.append([key for (key,) in shard.execute("SELECT key FROM pieces")])
    return keys


def test_two_processes_finish_what_one_began_and_one_finds_it_done(monkeypatch, capfd):
    def interrupted(shard, pieces, add=Shard.add):
        add(shard, pieces)
        raise KeyboardInterrupt

    arguments = [*write_photos(".", 6), "batch_size=2", "device=cpu"]
    write_clip("photos0/clip.mp4", drifting(4)[0])
    expected = fit(*arguments, output="alone")
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(Shard, "add", interrupted)
        fit(*arguments)
    capfd.readouterr()
    monkeypatch.setattr(tasks, "LEAST_LOT", 1)
    assert_same_rows(fit(*arguments, "devices=2"), expected)
    assert capfd.readouterr().err == ""
    assert_same_rows(fit(*arguments), expected)
    first, second = keys_by_process()
    assert len(first) > 2 and second and len(set(first + second)) == len(first + second) == 7


def test_tasks_that_srun_starts_on_two_nodes_share_a_single_target():
    """Both "nodes" are this machine, with the variables that srun sets."""
    arguments = [*write_photos(".", 1), "device=cpu"]
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    common = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(port), "SLURM_LOCALID": "0"}
    common |= {"GLOO_SOCKET_IFNAME": socket.if_indextoname(1), "SLURM_NTASKS_PER_NODE": "1"}
    common |= dict.fromkeys(("SLURM_NTASKS", "SLURM_STEP_NUM_TASKS", "SLURM_NNODES"), "2")
    command = [ROOT / "fit.py", *arguments, "nodes=2", "output=out", "report=false"]
    started = [python(*command, **common, SLURM_PROCID=rank, SLURM_NODEID=rank) for rank in "01"]
    try:
        leader, follower = map(finished, started)
    finally:
        started[1].kill()
    assert leader[0] == 0 and "1 ok" in leader[1] and follower == (0, "", "")
    assert_same_rows(rows_in("out"), fit(*arguments, output="alone"))


def test_the_local_submitit_launcher_gives_the_same_rows():
    pytest.importorskip("hydra_plugins.hydra_submitit_launcher")
    arguments = write_photos("José (1)", 2)
    main(["fit", "--multirun", "hydra/launcher=submitit_local", *arguments, "output=out", "report=false"])
    assert_same_rows(rows_in("out/0"), fit(*arguments, output="alone"))


def test_counts_that_no_launcher_matches_are_refused_rather_than_waited_for(monkeypatch):
    assert "start them with srun or torchrun" in refusal("nodes=2")
    for name in ("SLURM_NTASKS", "SLURM_STEP_NUM_TASKS", "SLURM_NTASKS_PER_NODE"):
        monkeypatch.setenv(name, "4")
    assert "does not match the processes" in refusal("devices=2", "device=cpu")
