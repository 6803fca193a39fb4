import pytest

from facegp.errors import InputError
from facegp.io.labels import read_faces, write_faces
from facegp.io.markups import load_markup
from facegp.workflows.convert import convert
from tests.io.faces import distance, face_on, photo


@pytest.fixture
def faces(tmp_path):
    faces = [face_on(photo(tmp_path / f"in/{name}.jpg"), n) for n, name in enumerate(["a/2", "a/10", "b/2"])]
    write_faces(faces, tmp_path / "in", "pts")
    return faces


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_a_chain_of_formats_ends_where_it_began(tmp_path, faces):
    source = tmp_path / "in"
    for name, format in [("1.json", "coco"), ("2", "yolo"), ("3.tps", None), ("4", "asf"), ("5.csv", None)]:
        assert convert(source, tmp_path / name, format, images=tmp_path / "in") == 3
        source = tmp_path / name
    for face, back in zip(faces, read_faces(source), strict=True):
        assert back.image == face.image and distance(back, face) < 1e-3


def test_one_file_becomes_one_file_even_without_its_image(tmp_path, faces):
    faces[0].image.unlink()
    convert(tmp_path / "in/a/2.pts", tmp_path / "out/me.ljson")
    assert distance(read_faces(tmp_path / "out/me.ljson")[0], faces[0]) < 1e-4


def test_labels_can_be_added_beside_the_images(tmp_path, faces):
    convert(tmp_path / "in", tmp_path / "in", "tem")
    assert all(face.image.with_suffix(".tem").exists() for face in faces)
    with pytest.raises(InputError, match=r"several formats \(pts, tem\)"):
        convert(tmp_path / "in", tmp_path / "a.csv")
    assert convert(tmp_path / "in", tmp_path / "a.csv", input_format="tem") == 3


@pytest.mark.parametrize(
    ("output", "options", "message"),
    [
        ("old", {"format": "tem"}, "2.tem already exists"),
        ("old.csv", {}, "old.csv already exists"),
        ("new/deep", {"format": "asf"}, r"b/2\.jpg is not an image"),
        ("new/deep/a.tps", {}, r"b/2\.jpg is not an image"),
        ("new.xml", {}, "one of cvat, imglab"),
        ("new.pts", {}, "cannot hold 3 faces"),
        ("new", {"format": "wflw"}, "does not write wflw"),
        ("new.csv", {"markup": load_markup("ibug68")}, "has 12 points, but markup ibug68 has 68"),
        ("old.csv/a.csv", {}, "cannot be written"),
    ],
)
def test_a_refusal_changes_nothing(tmp_path, faces, output, options, message):
    (tmp_path / "old/b").mkdir(parents=True)
    for name in ("old/b/2.tem", "old.csv", "in/b/2.jpg"):
        (tmp_path / name).write_text("precious")
    before = contents(tmp_path)
    with pytest.raises(InputError, match=message):
        convert(tmp_path / "in", tmp_path / output, **options)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("content", [b"3\n1 2\n", "12 9\n60 45\n".encode("utf-16")])
def test_a_bad_file_in_a_folder_is_not_passed_over(tmp_path, content):
    (tmp_path / "a.txt").write_text("12 9\n60 45\n")
    (tmp_path / "b.txt").write_bytes(content)
    photo(tmp_path / "b.jpg")
    (tmp_path / "README.txt").write_text("No image has this name, so these are only notes.\n")
    with pytest.raises(InputError, match=r"b\.txt"):
        convert(tmp_path, tmp_path / "out.csv")
    (tmp_path / "b.txt").unlink()
    assert convert(tmp_path, tmp_path / "out.csv") == 1
