"""Whatever a format can hold comes back from it."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
import torch
import yaml

from facegp.errors import InputError
from facegp.io.labels import (
    FORMATS,
    ImageFormat,
    labels_beside,
    make_landmarks,
    read_faces,
    read_landmarks,
    write_faces,
)
from facegp.io.markups import load_markup
from facegp.io.targets import natural_order
from facegp.io.video import VideoWriter
from tests.io.faces import HEIGHT, WIDTH, distance, face_on, photo

PER_IMAGE = ["pts", "ljson", "asf", "tem", "yolo"]
WHOLE_SET = ["imglab", "coco", "cvat", "tps", "csv"]
ALL = PER_IMAGE + WHOLE_SET
AWKWARD = '=1+1, "José" <b>&amp;\n次'


def round_trip(faces, folder, format, **options):
    """Write beside the images in `folder`, and read back whatever appeared."""
    before = set(folder.rglob("*"))
    assert write_faces(iter(faces), folder, format, folder, **options) == len(faces)
    written = sorted(set(folder.rglob("*")) - before, key=natural_order)
    return [face for path in written if path.suffix != ".yaml" for face in read_faces(path)]


def tolerance(format):
    return 0.5 if format == "imglab" else 1e-4


@pytest.mark.parametrize("format", ALL)
@pytest.mark.parametrize("count", [1, 12, 1000])
def test_points_keep_their_place_and_order(tmp_path, format, count):
    face = face_on(photo(tmp_path / "José (1), #2.jpg"), count=count)
    face.landmarks.points[count // 2 + 1 :] *= torch.tensor([-1.5, 1.5])  # off the image
    [back] = round_trip([face], tmp_path, format)
    assert distance(back, face) <= tolerance(format)
    assert back.image == face.image and back.visible.all() and back.landmarks.points.dtype == torch.float64


@pytest.mark.parametrize("format", ALL)
def test_points_with_no_place_stay_hidden_even_first_and_last(tmp_path, format):
    points = face_on(None).placed_points()
    points[[0, 5, 11]] = np.nan
    face = replace(face_on(photo(tmp_path / "a.jpg")), landmarks=make_landmarks(points))
    [back] = round_trip([face], tmp_path, format)
    assert back.flags() == face.flags() and distance(back, face) <= tolerance(format)


@pytest.mark.parametrize("format", ALL)
def test_a_hidden_point_with_an_estimated_place(tmp_path, format):
    face = face_on(photo(tmp_path / "a.jpg"))
    face.landmarks.visible[3] = False
    [back] = round_trip([face], tmp_path, format)
    flag = 2 if format in ("pts", "asf", "tem") else 0 if format in ("ljson", "imglab", "tps") else 1
    assert back.flags() == [2, 2, 2, flag, *[2] * 8]
    assert flag == 0 or distance(back, face) <= tolerance(format)


@pytest.mark.parametrize("format", ["ljson", "imglab", "coco", "cvat", "yolo"])
@pytest.mark.parametrize("names", [("tip", AWKWARD, "chin"), ("lip", "lip", ""), ("3", "1", "2")])
def test_names_survive(tmp_path, format, names):
    face = face_on(photo(tmp_path / "a.jpg"), count=3, names=names)
    [back] = round_trip([face], tmp_path, format)
    assert back.names == names and distance(back, face) <= tolerance(format)


@pytest.mark.parametrize("format", ["ljson", *WHOLE_SET])
def test_a_persons_name_stays_text(tmp_path, format):
    [back] = round_trip([face_on(photo(tmp_path / "a.jpg"), person=AWKWARD)], tmp_path, format)
    assert back.person == AWKWARD and back.names is None


@pytest.mark.parametrize("format", ["tem", "ljson", "coco", "asf"])
def test_lines_survive(tmp_path, format):
    lines = ((0, 1, 2), (3, 4, 5, 3), (7, 8))
    assert round_trip([face_on(photo(tmp_path / "a.jpg"), lines=lines)], tmp_path, format)[0].lines == lines


def test_a_tem_keeps_its_line_section_word_for_word(tmp_path):
    text = "3\n1.5\t2.0\n3.0\t4.0\n5.0\t6.0\n2\n0\n2\n0 0\n1\n3\n2 0 1\n"
    (tmp_path / "a.tem").write_text(text)
    write_faces(read_faces(tmp_path / "a.tem"), tmp_path / "b.tem", "tem")
    assert (tmp_path / "b.tem").read_text() == text


@pytest.mark.parametrize("format", ALL)
def test_nothing_collides(tmp_path, format):
    with VideoWriter(tmp_path / "a.mp4") as video:
        video.write(torch.zeros(1, HEIGHT, WIDTH, dtype=torch.uint8))
    places = [(photo(tmp_path / name), 0) for name in ("a.jpg", "a.png", "a.jpg.png", "b/a.jpg", "c/a.jpg")]
    places += [(tmp_path / "a.mp4", 0), (tmp_path / "a.mp4", 7), places[3]]  # the last is a second face
    faces = [face_on(image, seed, frame=frame) for seed, (image, frame) in enumerate(places)]
    back = round_trip(faces, tmp_path, format)
    assert len(back) == len(faces)
    for face in faces:
        [twin] = [other for other in back if distance(other, face) <= tolerance(format)]
        assert (twin.image, twin.frame) == (face.image, face.frame)


def test_files_are_named_so_that_each_photo_finds_its_own(tmp_path):
    faces = [face_on(photo(tmp_path / name), seed) for seed, name in enumerate(["a.jpg", "a.png", "j.d.jpg"])]
    write_faces(faces, tmp_path, "pts")
    assert [labels_beside(face.image).name for face in faces] == ["a.jpg.pts", "a.png.pts", "j.d.pts"]


def test_folders_are_mirrored_and_nothing_lands_outside_the_destination(tmp_path):
    faces = [face_on(tmp_path / "in/x/1.jpg"), face_on(tmp_path / "in/../other/1.jpg")]
    write_faces(faces, tmp_path / "out", "pts", tmp_path / "in")
    outside = tmp_path.joinpath("out/_outside", *tmp_path.parts[1:], "other/1.pts")
    assert {path for path in tmp_path.rglob("*") if path.is_file()} == {tmp_path / "out/x/1.pts", outside}


@pytest.mark.parametrize("format", WHOLE_SET)
def test_a_set_written_elsewhere_still_finds_its_images_and_mixes_markups(tmp_path, format):
    faces = [face_on(photo(tmp_path / f"in/{count}/a.jpg"), count=count) for count in (5, 12, 7)]
    path = tmp_path / f"out/labels{FORMATS[format].suffixes[0]}"
    write_faces(faces, path, format)
    assert [(face.image, face.landmarks.size) for face in read_faces(path)] == [
        (face.image, face.landmarks.size) for face in faces
    ]
    assert distance(read_landmarks(path, faces[2].image), faces[2]) <= tolerance(format)


@pytest.mark.parametrize("format", ALL)
def test_no_faces_make_an_empty_export(tmp_path, format):
    assert write_faces([], tmp_path / "out", format) == 0
    assert len(list((tmp_path / "out").iterdir())) == (format in WHOLE_SET)


def test_a_markup_gives_ljson_its_parts_and_yolo_its_mirror_order(tmp_path):
    markup, face = load_markup("ibug68"), face_on(photo(tmp_path / "a.jpg"), count=68)
    [back] = round_trip([face], tmp_path, "ljson", markup=markup)
    assert {name: list(part) for name, part in back.parts} == markup.parts
    round_trip([face], tmp_path, "yolo", markup=markup)
    assert yaml.safe_load((tmp_path / "data.yaml").read_text())["flip_idx"] == markup.mirror_order


def test_yolo_refuses_to_mix_markups(tmp_path):
    with pytest.raises(InputError, match="one number of points"):
        write_faces([face_on(tmp_path / "a.jpg", count=n) for n in (3, 4)], tmp_path / "out", "yolo")


@pytest.mark.parametrize("format", ["pts", "coco"])
def test_memory_does_not_grow_with_the_number_of_faces(tmp_path, format):
    face = face_on(None, count=5, size=(HEIGHT, WIDTH))

    def peak(count):
        faces = (replace(face, image=tmp_path / "clip.mp4", frame=frame) for frame in range(count))
        tracemalloc.start()
        write_faces(faces, tmp_path / str(count), format)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert min(peak(600), peak(601)) < peak(100) + 25_000  # Python's own tables grow now and then


def test_one_class_adds_a_format(tmp_path):
    class Semicolons(ImageFormat):
        name = "semicolons"
        suffixes = (".semi",)

        def read(self, file):
            return [file.face(make_landmarks([line.split(";") for line in file.lines()]), file.own_image())]

        def text(self, face, picture, faces):
            return "".join(f"{x};{y}\n" for x, y in face.placed_points())

    try:
        face = face_on(photo(tmp_path / "a.jpg"))
        write_faces([face], tmp_path, "semicolons")
        assert distance(read_landmarks(labels_beside(face.image), face.image), face) == 0
    finally:
        del FORMATS["semicolons"]
