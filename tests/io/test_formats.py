"""Each format's conventions, from files laid out as its own tools write them."""

import json
import zipfile

import numpy as np
import pytest
from pycocotools.coco import COCO

from facegp.errors import InputError
from facegp.io import limits
from facegp.io.labels import read_faces, read_landmarks, write_faces
from tests.io.faces import face_on, photo
from tests.io.samples import POINTS, SAMPLES

NAN = [np.nan, np.nan]


@pytest.fixture
def read(tmp_path):
    photo(tmp_path / "a.jpg")

    def read(name, text):
        (tmp_path / name).write_bytes(text.encode())
        return read_faces(tmp_path / name)

    return read


def assert_points(face, expected=POINTS):
    np.testing.assert_allclose(face.placed_points(), expected, atol=1e-6)


@pytest.mark.parametrize("sample", SAMPLES)
@pytest.mark.parametrize("start, newline", [("", "\n"), ("\ufeff", "\r\n"), ("", " \n\n")])
def test_each_format_is_recognised_and_read_by_its_convention(tmp_path, read, sample, start, newline):
    name, text = SAMPLES[sample]
    [face] = read(name, start + text.replace("\n", newline))
    np.testing.assert_allclose(face.placed_points()[:3], POINTS, atol=1e-6)
    assert face.image == tmp_path / "a.jpg" and face.source == tmp_path / name


@pytest.mark.parametrize(
    "text",
    [
        "12.5,9\n3,4",
        "12.5, 9\n3, 4",
        "sep=;\n12,5;9\n3;4",
        "12,5\t9\n3\t4",
        '"12,5","9"\n"3","4"',
        "12.5,9,,\n3,4,,\n,,,",
        "x y\n12.5 9\n3 4",
        "Results\n ,Y,X\n1,9,12.5\n2,4,3",
        'X;Y\n"12,5";9\n3;4',
    ],
)
def test_a_plain_table_as_people_save_it(read, text):
    assert_points(read("a.csv", text)[0], [[12.5, 9], [3, 4]])


@pytest.mark.parametrize("header", ["", "x,y\n"])
def test_a_gap_in_a_plain_table_must_say_that_it_is_a_hidden_point(read, header):
    assert_points(read("a.csv", f"{header}1,2\nNA,NaN\n3,4\n")[0], [[1, 2], NAN, [3, 4]])
    with pytest.raises(InputError, match="write NaN for a hidden point"):
        read("a.csv", f"{header}1,2\n,\n3,4\n")


def test_a_plain_table_keeps_names(read):
    assert read("a.csv", "name,x,y\ntip,1,2\nchin,3,4")[0].names == ("tip", "chin")


def test_muct_hides_points_at_the_origin_and_may_be_centred(read):
    [face] = read("muct76.csv", "name,tag,x00,y00,x01,y01\ni000qa-fn,0000,-39,-28,0,0\n")
    assert_points(face, [[201, 348], NAN])
    assert face.person == "000"


def test_openface_skips_failed_frames_and_counts_from_one(read):
    faces = read(
        "v.csv", "frame, success, x_0, y_0, X_0, Y_0\n1, 1, 5, 6, 0, 0\n2, 0, 5, 6, 0, 0\n3, 1, 7, 8, 0, 0"
    )
    assert [face.frame for face in faces] == [0, 2]
    assert_points(faces[1], [[7, 8]])


def test_tps_from_webmorph_with_a_missing_point_and_with_curves(read):
    assert_points(read("w.tps", "LM=2\n12 -9\n3 -4\nID=gone")[0], [[12, 9], [3, 4]])
    [face] = read(
        "c.tps", "lm=2\n12 81\n-1 -1\nCURVES=1\nPOINTS=2\n1 89\n2 88\nIMAGE=C:\\old\\a.jpg\nSCALE=0.5"
    )
    assert_points(face, [[12, 9], NAN, [1, 1], [2, 2]])


def test_tps_needs_only_the_image_that_is_asked_for(tmp_path):
    (tmp_path / "s.tps").write_text("LM=1\n1 80\nIMAGE=gone.jpg\nLM=1\n2 70\nIMAGE=a.jpg\n")
    assert_points(read_landmarks(tmp_path / "s.tps", photo(tmp_path / "photos/a.jpg")), [[2, 20]])


def test_imglab_orders_parts_by_number_and_leaves_gaps_hidden(read):
    parts = "".join(f"<part name='{n}' x='{n}' y='0'/>" for n in (10, 0, 2))
    boxes = f"<box>{parts}</box><box/><box ignore='1'>{parts}</box>"
    [face] = read("s.xml", f"<dataset><images><image file='a.jpg'>{boxes}</image></images></dataset>")
    assert_points(face, [[n, 0] if n in (0, 2, 10) else NAN for n in range(11)])


def test_imglab_keeps_accents_that_dlib_saved_under_the_wrong_declaration(read):
    text = "<?xml version='1.0' encoding='ISO-8859-1'?>" + SAMPLES["imglab"][1].replace("a.jpg", "José.jpg")
    assert read("s.xml", text)[0].image.name == "José.jpg"


def test_cvat_video_tracks_in_a_zip(tmp_path):
    def skeleton(frame, outside):
        points = (f'<points label="{n}" outside="{outside}" points="{n},{frame}"/>' for n in (10, 9))
        return f'<skeleton frame="{frame}">{"".join(points)}</skeleton>'

    meta = "<meta><task><source>clip.mp4</source></task></meta>"
    track = f'<track label="face">{skeleton(4, 0)}{skeleton(5, 1)}</track>'
    with zipfile.ZipFile(tmp_path / "job.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("annotations.xml", f"<annotations>{meta}{track}</annotations>")
    [face] = read_faces(tmp_path / "job.zip")
    assert (face.image, face.frame) == (tmp_path / "clip.mp4", 4)
    assert_points(face, [[9, 4], [10, 4]])


def test_yolo_finds_its_images_and_point_shape_by_custom(tmp_path):
    photo(tmp_path / "images/train/a.jpg")
    (labels := tmp_path / "labels/train").mkdir(parents=True)
    (labels / "a.txt").write_text("0 .5 .5 1 1 .5 1 0 0 .1 1\n")  # six values: three pairs, or two triples
    (tmp_path / "data.yaml").write_text("kpt_shape: [3, 2]\n")
    assert_points(read_faces(labels / "a.txt")[0], [[60, 90], NAN, [12, 90]])


def test_npy_holds_a_face_or_frames_and_is_never_unpickled(tmp_path):
    np.save(tmp_path / "a.npy", np.array(POINTS, np.float32))
    assert_points(read_faces(tmp_path / "a.npy")[0])
    np.save(tmp_path / "clip.npy", np.arange(18).reshape(2, 3, 3))
    assert [(face.frame, face.placed_points()[0, 1]) for face in read_faces(tmp_path / "clip.npy")] == [
        (0, 1),
        (1, 10),
    ]

    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "sprung"), "w")

    np.save(tmp_path / "trap.npy", np.array([[Trap(), Trap()]]))
    with pytest.raises(InputError, match=r"trap\.npy is not a valid npy file"):
        read_faces(tmp_path / "trap.npy")
    assert not (tmp_path / "sprung").exists()


def test_pycocotools_reads_what_is_written(tmp_path):
    image = photo(tmp_path / "sub/a.jpg")
    faces = [face_on(image, seed, count=3, names=("a", "b", "c"), lines=((0, 1),)) for seed in (0, 1)]
    faces[1].landmarks.visible[2] = False
    write_faces([faces[0], face_on(photo(tmp_path / "b.jpg")), faces[1]], tmp_path / "set.json", "coco")
    coco = COCO(tmp_path / "set.json")
    first, _ = coco.loadImgs(coco.getImgIds())
    assert (first["file_name"], first["width"], first["height"]) == ("sub/a.jpg", 120, 90)
    _, second = coco.loadAnns(coco.getAnnIds(first["id"], areaRng=[1, 1e4], iscrowd=False))
    np.testing.assert_allclose(
        second["keypoints"], np.c_[faces[1].placed_points(), [2, 2, 1]].ravel(), atol=1e-4
    )
    [category] = coco.loadCats(second["category_id"])
    assert (category["keypoints"], category["skeleton"]) == (["a", "b", "c"], [[1, 2]])


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.pts", "version: 1\nn_points: 3\n{\n1 2\n}", "announces 3 points but has 1"),
        ("a.pts", "version: 1\nn_points: 1\n{\n1 2\n", "no points between braces"),
        ("a.pts", "n_points: 1\n{\n1 two\n}", "'two' is not a number"),
        ("a.pts", "n_points: 1\n{\n1 inf\n}", "over the limit of 1,000,000"),
        ("a.pts", "n_points: 999999999\n{\n}", "limits are 1 and 1,000"),
        ("a.csv", "x,y\n" + "1,2\n" * 1001, "limits are 1 and 1,000"),
        ("a.csv", "x,y\n1,5,2,5\n", "line 2: it has 4 cells"),
        ("a.csv", "#DIV/0!,2\n3,4\n", "'#DIV/0!' is not a number"),
        ("a.csv", "name,x,y\ntip,1,2\nTotal,1,2\n", "'Total' is a summary"),
        ("a.csv", "image,status,x0,y0\na.jpg,okay,1,2\n", "status 'okay' is not one of"),
        ("a.csv", "x,y\n1,\n", "only one coordinate"),
        ("a.csv", "who,when\nann,now\n", "no label format"),
        ("a.tem", "1\n1 2\n3 4\n", "more than the 1 points"),
        ("a.tem", "1\n1 2\n1\n0\n2\n0 5\n", "names point 5"),
        (
            "gone.asf",
            SAMPLES["asf"][1].replace("a.jpg", "gone.jpg"),
            "size of .*gone.jpg, which was not found",
        ),
        ("a.tps", "LM3=1\n1 2 3\n", "3D"),
        ("a.ljson", json.dumps({"version": 3}), "lacks 'groups'"),
        ("a.ljson", "[" * 100_000, "nested brackets"),
        ("a.xml", "<dataset>" + "<a>" * 100_000, "nested elements"),
        ("a.xml", '<!DOCTYPE d [<!ENTITY e "x">]><dataset>&e;</dataset>', "DOCTYPE"),
        ("a.doc", "1 2", "not named as a label file"),
    ],
    ids=lambda value: value[:24],
)
def test_a_mistake_gives_the_file_the_cause_and_the_remedy(read, name, text, cause):
    with pytest.raises(InputError, match=f"{name}.*{cause}.*; \\w"):
        read(name, text)


def test_the_size_limit_is_checked_before_reading(tmp_path):
    with open(tmp_path / "a.pts", "wb") as file:
        file.truncate(limits.MAX_LABEL_BYTES + 1)
    with pytest.raises(InputError, match="over the limit of 16 MiB"):
        read_faces(tmp_path / "a.pts")
