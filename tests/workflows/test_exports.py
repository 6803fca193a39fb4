import shutil
from dataclasses import replace

import numpy as np
import pytest

from facegp.geometry.landmarks import Landmarks
from facegp.io.config import configure
from facegp.io.labels import Face, read_faces, read_rows, write_faces, written_formats
from facegp.io.video import VideoWriter
from facegp.workflows.annotate.job import annotate
from tests.people import shot, write_shot

LINES = ((0, 1, 2, 3), (36, 37, 38))


def fit(output, *overrides, **keys):
    """Run `facegp fit`, and return the table's rows."""
    annotate(configure("fit", [f"output={output}", *overrides, *(f"{k}={v}" for k, v in keys.items())]))
    return list(read_rows(output / "landmarks.csv"))


def write_clip(path, yaws):
    with VideoWriter(path) as video:
        for yaw in yaws:
            video.write(shot(yaw=yaw).image)
    return path


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """A run with every output. Its reference is a .tem outside the targets' folder."""
    folder = tmp_path_factory.mktemp("exports")
    photo = write_shot(shot(), folder / "me.png", labelled=False)
    write_faces(
        [Face(Landmarks.from_points(shot().points.double()), photo, lines=LINES)], folder / "me.tem", "tem"
    )
    for name, yaw in (("a/1.png", -10), ("b/1.png", 10), ("b/1.jpg", 20)):
        write_shot(shot(yaw=yaw), folder / "in" / name, labelled=False)
    write_clip(folder / "in" / "b" / "clip.mp4", [0, 0, 0])
    (folder / "in" / "broken.jpg").write_text("not a photo")
    (folder / "people.csv").write_text(
        "person,image,landmarks\nme,me.png,me.tem\nme,in,\nme,in/a/1.png,\nme,me.png,\n"
    )
    formats = f"[{','.join(written_formats())}]"
    outputs = "meshes=true", "clip_tables=true", "save_models=true"
    return folder, fit(folder / "out", *outputs, manifest=folder / "people.csv", export=formats)


@pytest.mark.parametrize("format", written_formats())
def test_every_format_holds_each_good_row_once(exported, format):
    folder, rows = exported
    labels = folder / "out" / "labels"
    suffix = {"yolo": "txt"}.get(format, format)
    files = list(labels.glob(f"{format}.*")) or list(labels.rglob(f"*.{suffix}"))
    faces = [
        face for file in files for face in read_faces(file, format, folder / file.parent.relative_to(labels))
    ]
    good = {(row.image, row.frame): row for row in reversed(rows) if row.status in ("ok", "reference")}
    assert len(faces) == len(good) == 7
    for face in faces:
        row = good[str(face.image), face.frame]
        assert np.abs(face.placed_points() - row.points).max() < (0.501 if format == "imglab" else 0.01)


def test_a_tem_keeps_the_lines_of_the_reference(exported):
    assert read_faces(exported[0] / "out/labels/in/a/1.tem")[0].lines == LINES


def test_meshes_and_clip_tables_mirror_the_folders(exported):
    folder, rows = exported
    lines = (folder / "out/meshes/in/a/1.png.obj").read_text().splitlines()
    vertices = np.array([line.split()[1:] for line in lines if line.startswith("v ")], float)
    assert np.allclose(vertices[:, :2] * (1, -1), rows[1].points, atol=0.01)
    assert vertices[:, 2].argmax() in (29, 30)  # the nose is nearest
    assert [row.frame for row in read_rows(folder / "out/clips/in/b/clip.mp4.csv")] == [0, 1, 2]


def test_a_saved_model_gives_the_same_points(exported, tmp_path):
    folder, rows = exported
    [row] = fit(tmp_path, model=folder / "out/models/me.safetensors", input=folder / "in/a", export="pts")
    assert np.allclose(row.points, rows[1].points, atol=0.05)
    assert (tmp_path / "labels" / "1.pts").exists()


def test_an_automatic_reference_can_be_corrected(tmp_path):
    shutil.copy(
        write_shot(shot(), tmp_path / "in" / "front.png", labelled=False), tmp_path / "in" / "copy.png"
    )
    keys = {"input": tmp_path / "in", "export": "pts"}
    reference, before, _ = fit(tmp_path / "out", **keys)
    assert reference.status == "reference" and "model-labelled" in reference.message

    [labels] = (tmp_path / "out" / "references").glob("*.pts")
    [face] = read_faces(labels)
    points = face.landmarks.points.clone()
    points[30, 0] += 3
    write_faces([replace(face, landmarks=Landmarks.from_points(points))], labels, "pts")
    reference, after, _ = fit(tmp_path / "out", **keys)
    assert reference.message == ""
    assert after.points[30, 0] - before.points[30, 0] == pytest.approx(3, abs=1)
