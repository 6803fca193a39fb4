"""Whatever stops a run, the same command finishes it, and a folder serves one job only."""

import json
import os
import shutil
import signal
from pathlib import Path

import pytest
from filelock import FileLock

from facegp.cli.main import main
from facegp.io.journal import Shard
from facegp.io.saved import DATA
from facegp.workflows.annotate import clips
from tests.cli.running import (
    assert_same_rows,
    contents,
    drifting,
    finished,
    fit,
    python,
    refusal,
    write_clip,
    write_photos,
)
from tests.people import shot, write_shot

WINDOW = 5  # frames
KILLED_AFTER_THREE_COMMITS = f"""
import os, signal, sys
from facegp.cli.main import main
from facegp.io.journal import Shard
from facegp.workflows.annotate import clips

def add(shard, pieces, add=Shard.add, done=[]):
    assert "pytorch_lightning" not in sys.modules
    done.append(add(shard, pieces))
    if len(done) == 3:
        os.kill(os.getpid(), signal.SIGKILL)

Shard.add, clips.MOST_FRAMES = add, {WINDOW}
main(sys.argv[1:])
"""


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(clips, "MOST_FRAMES", WINDOW)


@pytest.fixture
def fitted(monkeypatch):
    """The number of images or frames in each piece that is committed."""
    counts = []

    def add(shard, pieces, add=Shard.add):
        add(shard, pieces)
        counts.extend(piece.count for piece in pieces)

    monkeypatch.setattr(Shard, "add", add)
    return counts


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    """Four stills in two tasks and a clip in three windows, and the rows of an unbroken run."""
    folder = tmp_path_factory.mktemp("job")
    arguments = write_photos(folder, 4)
    write_clip(folder / "photos0/clip.mp4", drifting(12)[0])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(clips, "MOST_FRAMES", WINDOW)
        return [*arguments, "batch_size=2"], fit(*arguments, output=folder / "out")


def assert_looks_unfinished():
    assert not Path("out/landmarks.csv").exists()
    assert not json.loads(Path("out/run.json").read_text())["complete"]


def test_after_kill_9_in_a_clip_only_the_rest_is_fitted(job, fitted):
    arguments, expected = job
    status, *_ = finished(python("-c", KILLED_AFTER_THREE_COMMITS, "fit", *arguments, "output=out"))
    assert status == -signal.SIGKILL
    assert_looks_unfinished()
    assert_same_rows(fit(*arguments), expected)
    assert fitted == [5, 2]


def test_after_ctrl_c_it_resumes_with_other_machinery(job, fitted, monkeypatch, capsys):
    def interrupted(shard, pieces, add=Shard.add):
        add(shard, pieces)
        signal.raise_signal(signal.SIGINT)

    arguments, expected = job
    with monkeypatch.context() as patch, pytest.raises(SystemExit, match="130"):
        patch.setattr(Shard, "add", interrupted)
        fit(*arguments)
    assert capsys.readouterr().err == "facegp: stopped; the same command resumes\n"
    assert_looks_unfinished()
    assert_same_rows(fit(*arguments, "batch_size=3", "workers=1", "device=cpu"), expected)
    assert sum(fitted) == 16


def test_after_a_full_disk_at_any_stage_it_resumes(job, fitted):
    resource = pytest.importorskip("resource")
    (arguments, expected), limits = job, resource.getrlimit(resource.RLIMIT_FSIZE)

    def stopped_at(size):
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
        try:
            return refusal(*arguments)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    assert "free some space" in stopped_at(100) and not Path("out").exists()
    assert "results0.sqlite cannot be written" in stopped_at(17_000) and 0 < sum(fitted) < 16
    assert_looks_unfinished()
    assert_same_rows(fit(*arguments), expected)
    assert sum(fitted) == 16
    table = Path("out/landmarks.csv").read_bytes()
    assert "landmarks.csv cannot be written" in stopped_at(len(table) // 2)
    assert Path("out/landmarks.csv").read_bytes() == table


def test_a_folder_of_other_settings_or_inputs_or_in_use_is_refused_intact():
    shutil.copy(DATA / "markups/ibug68.yaml", "mine.yaml")
    arguments = [*write_photos(".", 1), "markup=mine.yaml"]
    fit(*arguments)
    before = contents("out")
    assert "another fitter" in refusal(*arguments, "fitter.judge.freedom=0", "update=true")
    with FileLock("out/.facegp/lock"):
        assert "in use by another run" in refusal(*arguments)
    os.utime("photos0/0.png", (0, 0))
    assert "other inputs; add update=true" in refusal(*arguments)
    Path("mine.yaml").write_text(Path("mine.yaml").read_text() + "# changed\n")
    assert "another markup" in refusal(*arguments, "update=true")
    assert contents("out") == before


def test_a_folder_that_holds_somebody_else_s_table_is_refused():
    arguments = write_photos(".", 1)
    Path("landmarks.csv").write_text("mine")
    before = contents(".")
    assert "already holds landmarks.csv" in refusal(*arguments, output=".")
    assert contents(".") == before


def test_update_fits_only_changed_people_and_new_targets(fitted):
    write_photos(".", 2), write_photos(".", 2, person=1)
    Path("people.csv").write_text(
        "person,image,landmarks\na,p0.png,p0.pts\na,photos0,\nb,p1.png,p1.pts\nb,photos1,"
    )
    fit("manifest=people.csv", "export=pts")
    for path in Path().glob("p[01].*"):  # references count by their contents
        os.utime(path, (0, 0))
    fit("manifest=people.csv")
    assert sum(fitted) == 4 and Path("out/labels").exists()

    Path("p1.pts").unlink()
    write_shot(shot(1, roll=3), Path("p1.png"))
    write_shot(shot(0, 12), Path("photos0/new.png"), labelled=False)
    Path("photos0/0.png").unlink()
    assert "update=true" in refusal("manifest=people.csv")
    rows = fit("manifest=people.csv", "update=true")
    assert sum(fitted) == 4 + 1 + 2 and not Path("out/labels").exists()
    assert_same_rows(rows, fit("manifest=people.csv", output="fresh"))


def test_mending_what_failed_needs_no_update(fitted):
    arguments = write_photos(".", 2)
    Path("photos0/1.png").write_bytes(b"half a download")
    assert [row.status for row in fit(*arguments)] == ["reference", "ok", "error"]
    write_shot(shot(0, 12), Path("photos0/1.png"), labelled=False)
    assert [row.status for row in fit(*arguments)] == ["reference", "ok", "ok"]
    assert sum(fitted) == 2


def test_an_update_keeps_the_output_that_it_reads():
    reference, photos = write_photos(".", 1)
    fit(reference, photos, "save_models=true")
    assert fit("model=out/models/p0.safetensors", photos, "update=true")[0].status == "ok"


def test_edited_outputs_are_kept():
    arguments = [*write_photos(".", 1), "export=pts"]
    expected = fit(*arguments)
    for name in ("landmarks.csv", "config.yaml", "run.json", "labels/0.pts"):
        Path("out", name).write_text("edited")
    with pytest.warns(UserWarning, match="had been changed"):
        main(["fit", *arguments, "output=out", "report=false"])
    assert_same_rows(fit(*arguments), expected)
    kept = {str(path.relative_to("out")) for path, content in contents("out").items() if content == b"edited"}
    assert kept == {
        "landmarks.edited1.csv",
        "config.edited1.yaml",
        "run.edited1.json",
        "labels.edited1/0.pts",
    }
    assert len(list(Path("out").glob("*.edited*"))) == 4
