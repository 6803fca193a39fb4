import csv
from pathlib import Path

import pytest
import torch

from facegp.errors import InputError
from facegp.geometry.landmarks import Landmarks
from facegp.io.config import configure
from facegp.io.labels import Face, write_faces
from facegp.workflows.audit.job import audit
from tests.people import MARKUP, shot, write_shot

EYES = [*range(36, 48)]
FAULTS = {
    "0": ("reversed order", "left_eye"),
    "1": ("swapped sides", "left_eye+right_eye"),
    "2": ("shifted point", "nose"),
    "3": ("wrong image", "all"),
}


def spoilt(number, points):
    points = points.clone()
    if number == 0:
        points[36:42] = points[[39, 38, 37, 36, 41, 40]]
    elif number == 1:
        points[EYES] = points[MARKUP.mirror_order][EYES]
    elif number == 2:
        points[33, 0] += 0.25 * MARKUP.eye_distance(points)
    elif number == 3:
        points = shot(9, roll=15, shift=(25, 10)).points
    return points


def write_set(folder, count, kept=slice(None)):
    """One frontal or turned image for each person. The first four are labelled wrongly."""
    faces = []
    for number in range(count):
        picture = shot(number % 3, yaw=(0, 0, 10, -20, 20)[number % 5])
        image = write_shot(picture, folder / f"{number}.png", labelled=False)
        faces.append(Face(Landmarks.from_points(spoilt(number, picture.points)[kept].double()), image))
    write_faces(faces, folder / "labels.json", "coco")
    rows = "".join(f"p{number},{number}.png,labels.json\n" for number in range(count))
    (folder / "set.csv").write_text(f"person,image,landmarks\n{rows}")


def run(folder, *overrides):
    audit(configure("audit", [f"manifest={folder}/set.csv", f"output={folder}/out", *overrides]))
    with open(folder / "out" / "audit.csv") as file:
        return {Path(row["image"]).stem: row for row in csv.DictReader(file)}


@pytest.mark.parametrize(("kept", "markup"), [(slice(None), "ibug68"), (slice(20, 60), "null")])
def test_faults_come_first_with_their_part_and_cause(tmp_path, kept, markup):
    write_set(tmp_path, 12, kept)
    rows = run(tmp_path, f"markup={markup}")
    assert set(list(rows)[:4]) == set(FAULTS)
    assert {
        name: (row["message"].split(":")[0], row["part"]) for name, row in rows.items() if row["message"]
    } == FAULTS
    scores = torch.tensor([float(row["score"]) for row in rows.values()])
    assert len(rows) == 12 and (scores.diff() <= 0).all()
    assert "reversed order" in (tmp_path / "out" / "audit.html").read_text("utf-8")


def test_one_image_can_be_checked_only_in_the_markup_of_the_prior(tmp_path):
    write_set(tmp_path, 2)
    (tmp_path / "1.png").write_text("not a photo")
    with pytest.raises(InputError, match="markup=ibug68"):
        run(tmp_path)
    rows = run(tmp_path, "markup=ibug68")
    assert rows["0"]["message"].startswith("reversed order")
    assert rows["1"]["message"].startswith("unchecked") and "not an image" in rows["1"]["message"]


def test_mistakes_are_refused(tmp_path):
    write_set(tmp_path, 1)
    with pytest.raises(InputError, match="68 points, but markup imm58"):
        run(tmp_path, "markup=imm58")
    with pytest.raises(InputError, match="nothing to check"):
        audit(configure("audit", ["data=imm", f"output={tmp_path}"]))
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "audit.csv").write_text("image,x0,y0\n")
    with pytest.raises(InputError, match="choose another output"):
        run(tmp_path, "markup=ibug68")
