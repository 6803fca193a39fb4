"""`facegp eval` on files."""

import csv
from pathlib import Path

import pytest
import torch

from facegp.errors import InputError
from facegp.geometry.landmarks import Landmarks
from facegp.io.config import configure
from facegp.io.datasets import from_manifest
from facegp.io.labels import Face, Row, write_faces, write_rows
from facegp.workflows.evaluation import report
from facegp.workflows.evaluation.job import evaluate
from facegp.workflows.evaluation.matching import match
from tests.people import MARKUP, portrait

PLOT = report.plot_cumulative


@pytest.fixture(autouse=True)
def no_plots(monkeypatch):
    """Drawing takes most of the time, so only the test that looks at it has it."""
    monkeypatch.setattr(report, "plot_cumulative", lambda *_: None)


@pytest.fixture(scope="module")
def examples(labelled_manifest):
    return from_manifest(labelled_manifest)


def off(example, percent):
    points = example.landmarks.points
    return points + torch.tensor([0, percent / 100]) * MARKUP.eye_distance(points)


def write_run(folder, examples, percent, statuses=None):
    """A run whose references are the frontal photos, and whose fits are all so far off."""
    folder.mkdir(parents=True)
    rows = []
    for index, example in enumerate(examples):
        status = (statuses or {}).get(index, "reference" if example.view == "frontal" else "ok")
        points = None if status == "no_face" else off(example, percent * (status != "reference")).numpy()
        rows.append(Row(str(example.image), person=example.person, status=status, points=points))
    with open(folder / "landmarks.csv", "w", newline="") as file:
        write_rows(file, rows, MARKUP.size)
    return folder


def score(output, **keys):
    evaluate(configure("eval", [f"{key}={value}" for key, value in (keys | {"output": output}).items()]))
    return table(output / "summary.csv")


def table(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_a_run_is_scored_without_its_references(tmp_path, labelled_manifest, examples, monkeypatch):
    monkeypatch.setattr(report, "plot_cumulative", PLOT)
    run = write_run(tmp_path / r"$\run$", examples[:-1], 2, {1: "no_face", 2: "review"})
    [row] = score(tmp_path / "out", predicted=run, truth=labelled_manifest)
    assert (row["images"], row["people"]) == ("24", "8")
    assert float(row["nme"]) == pytest.approx((22 * 2 + 2 * 10) / 24, abs=0.01)
    assert float(row["nme_low"]) < float(row["nme"]) < float(row["nme_high"])
    views = {each["view"]: float(each["failed"]) for each in table(tmp_path / "out/by_view.csv")}
    assert views == {"left": 12.5, "right": 0, "up": 12.5}
    people = table(tmp_path / "out/by_person.csv")
    assert [each["person"] for each in people if float(each["failed"])] == ["p1", "p8"]
    assert all((tmp_path / "out" / name).stat().st_size for name in report.FILES)


def test_a_sweep_makes_one_table_with_paired_intervals(tmp_path, labelled_manifest, examples):
    for job, percent in enumerate((2, 3)):
        folder = write_run(tmp_path / "sweep" / str(job), examples, percent)
        (folder / "config.yaml").write_text(
            f"output: {job}\nfitter: {{steps: {percent}, shifts: [{job}, 0]}}"
        )
    rows = score(tmp_path / "out", predicted=tmp_path / "sweep", truth=labelled_manifest)
    assert [row["run"] for row in rows] == ["0 fitter.steps=2", "1 fitter.steps=3"]
    assert [float(rows[1][f"nme_change{end}"]) for end in ("_low", "_high")] == pytest.approx(
        [1, 1], abs=0.01
    )
    listed = score(
        tmp_path / "out", predicted=f"{tmp_path}/sweep/1,{tmp_path}/sweep/0", truth=labelled_manifest
    )
    assert float(listed[1]["nme_change"]) == pytest.approx(-1, abs=0.01)


@pytest.mark.parametrize(("format", "name"), [("pts", "labels"), ("coco", "all.json"), ("csv", "all.csv")])
def test_label_files_are_scored_against_a_folder_of_them(tmp_path, labelled_manifest, examples, format, name):
    faces = [Face(Landmarks.from_points(off(example, 3)), example.image) for example in examples]
    write_faces(faces, tmp_path / name, format, labelled_manifest.parent)
    references = write_run(tmp_path / "run", examples, 0)
    [row] = score(
        tmp_path / "out", predicted=tmp_path / name, truth=labelled_manifest.parent, references=references
    )
    assert (row["images"], float(row["nme"])) == ("24", pytest.approx(3, abs=0.01))


def test_a_count_of_points_does_not_make_a_markup(tmp_path, examples):
    order = torch.randperm(68, generator=torch.Generator().manual_seed(0))
    for name, percent in (("truth.csv", 0), ("found.csv", 3)):
        faces = [
            Face(Landmarks.from_points(off(e, percent)[order]), e.image, person="=1+1") for e in examples
        ]
        write_faces(faces, tmp_path / name, "csv")
    [row] = score(tmp_path / "out", predicted=tmp_path / "found.csv", truth=tmp_path / "truth.csv")
    assert float(row["nme"]) == float(row["nme_all"]) == pytest.approx(3, rel=0.2)
    assert "No markup" in (tmp_path / "out/summary.md").read_text()
    assert table(tmp_path / "out/by_person.csv")[0]["person"] == "'=1+1"


def face(image, shift=0, **fields):
    return Face(Landmarks.from_points(portrait().points + shift), Path(image), **fields)


def test_faces_are_matched_by_folder_frame_and_place():
    truth = [face("ann/1.jpg"), face("bob/1.jpg"), face("a.mp4", frame=1), face("2.jpg"), face("2.jpg", 500)]
    predicted = [face("labels/bob/1"), face("a.mp4", frame=0), face("2.jpg", 490), face("elsewhere/1.jpg")]
    found = match(truth, predicted)
    assert found.keys() == {1, 4}
    assert found[1] is predicted[0] and found[4] is predicted[2]


def test_mistakes_are_explained(tmp_path, labelled_manifest, examples):
    run = write_run(tmp_path / "run", examples, 2)
    write_faces([face(tmp_path / "stranger.jpg")], tmp_path / "stranger.csv", "csv")
    write_faces(
        [Face(Landmarks.from_points(torch.ones(5, 2)), examples[1].image)], tmp_path / "five.csv", "csv"
    )
    for message, keys in {
        "give truth=": {"truth": "null"},
        "give predicted=": {"predicted": "null"},
        "missing.csv": {"predicted": tmp_path / "missing.csv"},
        "markup imm58 has 58": {"markup": "imm58"},
        "none of the faces": {"predicted": tmp_path / "stranger.csv"},
        "five.csv has 5 points": {"predicted": tmp_path / "five.csv"},
        "nothing to score but references": {"references": labelled_manifest},
    }.items():
        with pytest.raises(InputError, match=message):
            score(tmp_path / "out", **{"predicted": run, "truth": labelled_manifest} | keys)


def test_labels_are_never_overwritten(tmp_path, labelled_manifest, examples):
    run = write_run(tmp_path / "run", examples, 2)
    labels = (run / "landmarks.csv").read_bytes()
    score(run, predicted=run, truth=labelled_manifest)
    for folder in (run, tmp_path):
        (folder / "summary.csv").write_bytes(labels)
        with pytest.raises(InputError, match="choose another output"):
            score(folder, predicted=run, truth=labelled_manifest)
        assert (folder / "summary.csv").read_bytes() == (run / "landmarks.csv").read_bytes() == labels
