import re
import warnings
from dataclasses import replace

import numpy as np
import pytest
import torch

from facegp.errors import InputError
from facegp.geometry.landmarks import Landmarks
from facegp.io.config import configure
from facegp.io.images import write_image
from facegp.io.labels import Face, read_faces, write_faces
from facegp.workflows.annotate.plan import make_plan
from facegp.workflows.corrections.habits import Chart, Habits
from tests.people import shot, write_shot
from tests.workflows.test_exports import fit, write_clip


@pytest.fixture
def keys(tmp_path):
    for name, yaw in (("a/1.png", 20), ("b/1.png", 10)):
        write_shot(shot(yaw=yaw), tmp_path / "in" / name, labelled=False)
    return {"reference": write_shot(shot(), tmp_path / "me.png"), "input": tmp_path / "in"}


def nudged(face):
    points = face.landmarks.points.clone()
    points[30, 0] += 4
    return replace(face, landmarks=Landmarks.from_points(points))


def labels(image, yaw=20, **more):
    return Face(Landmarks.from_points(shot(yaw=yaw).points.double()), image, **more)


def planned(tmp_path, keys, corrections):
    overrides = [f"{key}={value}" for key, value in (keys | {"corrections": corrections}).items()]
    return make_plan(configure("fit", overrides), tmp_path / "out")


def test_rounds_of_corrections_add_up_and_come_back_exactly(tmp_path, keys):
    out = tmp_path / "out"
    before = fit(out, **keys, suggest=2)
    left, right = sorted(
        read_faces(out / "suggestions/1/cvat.xml"), key=lambda face: -face.placed_points()[30, 0]
    )
    # As CVAT returns it: somewhere else, and without the images' paths.
    write_faces([nudged(left), right], download := tmp_path / "download.xml", "cvat")
    download.write_text(re.sub(r' path="[^"]*"', "", download.read_text()))
    with pytest.raises(InputError, match="update=true"), pytest.warns(UserWarning, match="1 of the 2 faces"):
        fit(out, **keys, corrections=download)
    with pytest.warns(UserWarning, match="as they were suggested"):
        rows = fit(out, **keys, corrections=download, update=True, suggest=2, suggest_format="imglab")
    assert [row.image for row in rows] == [row.image for row in before]
    assert [row.status for row in rows] == ["reference", "reference", "ok"]
    assert np.allclose(rows[1].points, nudged(left).placed_points(), rtol=0, atol=1e-9)
    assert rows[2].points[30, 0] > before[2].points[30, 0] + 0.5  # the other image has learnt from it

    [last] = read_faces(second := out / "suggestions/2/imglab.xml")
    write_faces([nudged(last)], second, "imglab")
    fit(tmp_path / "new", **keys, corrections=second)
    final = fit(tmp_path / "new", **keys, export="pts")  # without the file, and without update=true
    assert np.array_equal(final[1].points, rows[1].points)
    assert np.array_equal(final[2].points, nudged(last).placed_points())
    assert np.array_equal(read_faces(tmp_path / "new/labels/b/1.pts")[0].placed_points(), final[2].points)


def test_a_frame_is_corrected_in_its_place(tmp_path, keys):
    keys["input"] = write_clip(tmp_path / "clip.mp4", [0, 20, 0])
    before = fit(tmp_path / "out", **keys, suggest=2)
    faces = read_faces(file := tmp_path / "out/suggestions/1/cvat.xml")
    [face] = [face for face in faces if "_f1_" in face.image.name]  # the one that is unlike the others
    write_faces([nudged(face)], file, "cvat")
    rows = fit(tmp_path / "out", **keys, corrections=file.parent, update=True)
    assert [row.status for row in rows[1:]] == ["ok", "reference", "ok"]
    assert [(row.frame, row.time) for row in rows] == [(row.frame, row.time) for row in before]
    assert np.allclose(rows[2].points, nudged(face).placed_points(), rtol=0, atol=1e-9)


def test_a_correction_with_no_face_to_learn_from_spoils_nothing(tmp_path, keys):
    write_image(blank := tmp_path / "in/c.png", torch.zeros(1, 288, 288, dtype=torch.uint8))
    write_faces([labels(blank)], tmp_path / "c.json", "coco")
    with pytest.warns(UserWarning, match="learns nothing from a correction: no face was found in .*c.png"):
        rows = fit(
            tmp_path / "out",
            input=keys["input"],
            reference=keys["reference"],
            corrections=tmp_path / "c.json",
        )
    assert [row.status for row in rows] == ["reference", "ok", "ok", "reference"]

    blank.unlink()
    with pytest.warns(UserWarning, match="of no target"):
        fit(tmp_path / "out", **keys, update=True)
    assert [face.image for face in read_faces(tmp_path / "out/kept_corrections.csv")] == [blank]


def test_a_habit_at_one_pose_reaches_other_people_in_that_markup_and_at_that_pose():
    front, turned, opposite = (shot(yaw=yaw).points.double().numpy() for yaw in (0, 20, -20))
    habit = np.zeros((68, 2))
    habit[30, 0] = 3
    references = dict.fromkeys("abcde", front) | {"larger": 2 * front, "reordered": front[::-1]}
    lessons = [lesson for name in "abcd" for lesson in ((name, turned, turned + habit), (name, front, front))]
    failure = "a", turned + 200, turned
    habits = Habits(Chart(references), [*lessons, failure])

    def change(person, points):
        return habits.applied(person, points) - points

    assert 0.8 < change("e", turned)[30, 0] < 3 and np.abs(change("e", turned)[:30]).max() < 0.01
    assert np.allclose(change("larger", 2 * turned), 2 * change("e", turned))
    assert change("e", opposite)[30, 0] < 0.1
    assert np.allclose(change("e", front), 0) and np.allclose(change("reordered", turned[::-1]), 0)


@pytest.mark.parametrize("format", ["pts", "asf", "cvat", "csv"])
def test_other_label_files_find_their_image_among_namesakes(tmp_path, keys, format):
    target = tmp_path / "in/b/1.png"
    write_faces([labels(target, -20)], tmp_path / "fixed", format, tmp_path / "in")
    with warnings.catch_warnings(action="error"):
        [person] = planned(tmp_path, keys, tmp_path / "fixed").people
    assert list(person.corrections) == [(str(target), 0)]
    assert np.allclose(person.references[1].placed_points(), shot(yaw=-20).points, atol=1e-3)


@pytest.mark.parametrize(
    ("place", "faces", "message"),
    [
        ("fixed.json", lambda root: [labels(root / "c.png")], "not a target"),
        ("fixed.json", lambda root: [labels(root / "gone/1.png")], "may label"),
        ("fixed.json", lambda root: [labels(root / "a/1.png"), labels(root / "a/1.png", 0)], "two faces"),
        ("fixed.json", lambda root: [Face(labels(None).landmarks[:9], root / "a/1.png")], "9 points"),
        ("fixed.json", lambda root: [labels(root / f"round1_a_f0_{'0' * 10}_000000.png")], "not suggested"),
        (
            "out/labels/coco.json",
            lambda root: [labels(root / "a/1.png"), labels(root / "b/1.png")],
            "own fits",
        ),
    ],
)
def test_a_doubtful_correction_is_refused(tmp_path, keys, place, faces, message):
    write_faces(faces(tmp_path / "in"), tmp_path / place, "coco")
    with pytest.raises(InputError, match=message):
        planned(tmp_path, keys, tmp_path / place)
