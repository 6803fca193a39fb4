import numpy as np
import pytest

from facegp.errors import InputError
from facegp.io.datasets import from_manifest, imm, muct
from facegp.io.labels import FORMATS, Face, make_landmarks, write_faces
from tests.io.faces import distance, face_on, photo


def test_a_manifest_parses_a_file_of_many_images_once(tmp_path, monkeypatch):
    faces = [face_on(photo(tmp_path / f"{n}.jpg"), n) for n in range(3)]
    write_faces(faces, tmp_path / "set.json", "coco")
    write_faces(faces[:1], tmp_path / "shape.pts", "pts")
    rows = [f"ann,{n}.jpg,set.json,{view},x" for n, view in ((2, "frontal"), (0, "left"), (1, ""))]
    (tmp_path / "m.csv").write_text("\n".join(["person,image,landmarks,view,take", *rows, "bob,,shape.pts"]))
    calls, read = [], FORMATS["coco"].read
    monkeypatch.setattr(FORMATS["coco"], "read", lambda file: calls.append(file) or read(file))
    examples = from_manifest(tmp_path / "m.csv")
    assert len(calls) == 1
    assert all(distance(example, faces[n]) < 1e-4 for example, n in zip(examples, (2, 0, 1, 0), strict=True))
    assert (examples[0].view, examples[0].take, examples[3].image) == ("frontal", "x", None)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("ann,a.jpg,", "no landmarks"),
        ("ann,b.jpg,a.pts", "b.jpg does not exist"),
        ("ann,,few.pts", "has 5 points"),
    ],
)
def test_a_bad_row_is_named(tmp_path, row, cause):
    write_faces([face_on(photo(tmp_path / "a.jpg"))], tmp_path, "pts")
    write_faces([face_on(None, count=5)], tmp_path / "few.pts", "pts")
    (tmp_path / "m.csv").write_text(f"person,image,landmarks\nann,a.jpg,a.pts\n{row}\n")
    with pytest.raises(InputError, match=f"line 3: .*{cause}"):
        from_manifest(tmp_path / "m.csv")


def test_imm_names_views_and_turns_reversed_eyes_round(tmp_path):
    angles = np.arange(8) * np.pi / 4
    points = face_on(None, count=58).placed_points()
    points[13:21] = np.c_[80 + 9 * np.cos(angles), 30 - 4 * np.sin(angles)]
    points[21:29] = np.c_[40 - 9 * np.cos(angles), 30 - 4 * np.sin(angles)]
    slipped = points.copy()
    slipped[21:29] = points[[25, 24, 23, 22, 21, 28, 27, 26]]  # from the other corner, along the same lid
    shots = {"07-1m": points, "07-3m": slipped, "07-6m": points}
    faces = [Face(make_landmarks(shot), photo(tmp_path / f"{name}.jpg")) for name, shot in shots.items()]
    write_faces(faces, tmp_path, "asf")
    examples = imm(tmp_path)
    assert [(example.person, example.view) for example in examples] == [
        ("07", "frontal"),
        ("07", "left"),
        ("07", ""),
    ]
    assert all(distance(example, faces[0]) < 1e-4 for example in examples)
    assert distance(imm(tmp_path, as_published=True)[1], faces[1]) < 1e-4


def test_muct_has_a_take_for_each_light_and_no_mirrored_copies(tmp_path):
    names = ["i000qa-fn", "i000qc-fn", "i000ra-fn", "ir000qa-fn"]
    columns = ",".join(f"x{n:02},y{n:02}" for n in range(76))
    rows = "".join(f"{name},0000,0,0{',5,6' * 75}\n" for name in names)
    (tmp_path / "muct76-opencv.csv").write_text(f"name,tag,{columns}\n{rows}")
    image = photo(tmp_path / "jpg/i000qa-fn.jpg")
    examples = muct(tmp_path)
    assert [(example.image, example.view, example.take) for example in examples] == [
        (image, "frontal", "q"),
        (None, "far_right", "q"),
        (None, "frontal", "r"),
    ]
    assert examples[0].landmarks.visible.tolist() == [False] + [True] * 75


@pytest.mark.parametrize("load", [imm, muct])
def test_the_wrong_folder_is_named(tmp_path, load):
    with pytest.raises(InputError, match="give the folder"):
        load(tmp_path)
