"""Running the commands as a user does, and reading what they wrote."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from facegp.cli.main import main
from facegp.io.labels.rows import read_rows
from facegp.io.video import VideoWriter
from tests.people import shot, write_shot

ROOT = Path(__file__).parents[2]


def fit(*arguments, output="out"):
    """The rows of a run in this process. The report has its own tests."""
    main(["fit", f"output={output}", "report=false", *arguments])
    return rows_in(output)


def refusal(*arguments, output="out"):
    """The one line that a run exits with."""
    with pytest.raises(SystemExit) as stopped:
        fit(*arguments, output=output)
    message = stopped.value.code
    assert message.startswith("facegp: ") and "\n" not in message
    return message


def python(*arguments, **environment):
    """A new process that has been started."""
    return subprocess.Popen(
        [sys.executable, *map(str, arguments)],
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finished(process):
    """Its exit status and what it printed on each stream."""
    try:
        printed, complained = process.communicate(timeout=300)
    finally:
        process.kill()
    return process.returncode, printed, complained


def rows_in(output):
    return list(read_rows(Path(output, "landmarks.csv")))


def assert_same_rows(rows, expected):
    def facts(row):
        return Path(row.image).name, row.frame, row.time, row.person, row.status, row.points is None

    assert list(map(facts, rows)) == list(map(facts, expected))
    for row, other in zip(rows, expected, strict=True):
        if row.points is not None:
            np.testing.assert_allclose(row.points, other.points, atol=0.05)


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def write_photos(folder, count=3, person=0):
    """A reference and so many targets, turned ever further. Returns the arguments that name them."""
    reference = write_shot(shot(person), Path(folder, f"p{person}.png"))
    for index in range(count):
        write_shot(shot(person, 5 * index - 8), Path(folder, f"photos{person}/{index}.png"), labelled=False)
    return [f"reference={reference}", f"input={Path(folder, f'photos{person}')}"]


def drifting(count):
    """Frames in which person 0 moves right by a pixel each, and their true points."""
    still = shot()
    frames = [still.image.roll(index, 2) for index in range(count)]
    return frames, np.stack([still.points.numpy() + np.array([index, 0]) for index in range(count)])


def write_clip(path, frames):
    with VideoWriter(Path(path)) as video:
        for frame in frames:
            video.write(frame)
    return path
