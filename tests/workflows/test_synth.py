import pytest
import torch

from facegp.errors import InputError
from facegp.geometry.landmarks import Landmarks
from facegp.io.config import configure
from facegp.io.images import read_image
from facegp.io.labels import Face, read_faces, write_faces
from facegp.io.saved import DATA
from facegp.workflows.synth.job import synthesise
from facegp.workflows.synth.sitter import Sitter
from tests.people import MARKUP, error, portrait

PHOTO = DATA / "portrait.jpg"


def synth(output, *overrides):
    return synthesise(configure("synth", [f"reference={PHOTO}", f"output={output}", "size=192", *overrides]))


def gap(points, upper, lower):
    return float((points[lower] - points[upper]).norm() / (points[27] - points[33]).norm())


def test_poses_and_expressions_combine_and_the_labels_lie_on_the_views(tmp_path, annotator):
    wanted = "poses=[frontal,[20,0]]", "expressions=[neutral,open_mouth]", "faps={close_t_l_eyelid:1024}"
    assert synth(tmp_path, *wanted) == 4
    faces = {path.stem: read_faces(path)[0] for path in (tmp_path / "views").glob("*.pts")}
    names = "frontal_neutral+faps", "yaw+20_pitch+0_open_mouth+faps"
    images = [read_image(faces[name].image) for name in names]
    still, moved = (faces[name].landmarks.points.float() for name in names)
    found = annotator.annotate(images)
    assert error(found.points, torch.stack([still, moved])).max() < 4
    assert found.angles[1, 0] - found.angles[0, 0] > 12
    assert gap(moved, 62, 66) > gap(still, 62, 66) + 0.1
    assert gap(moved, 43, 47) < 0.5 * gap(moved, 38, 40)
    assert (images[0][0].float() - images[0][2]).mean() > 10  # in colour
    assert (tmp_path / "sheet.jpg").exists()


def test_a_smile_stays_at_every_view(modeller):
    labels = Landmarks.from_points(portrait().points)
    with torch.no_grad():
        sitter = Sitter.of(read_image(PHOTO), labels, MARKUP, "the portrait", modeller, 128)
        shapes = [
            sitter.attachment(sitter.regressed(view).shape) for view in range(len(modeller.prior.views))
        ]
    assert min(gap(shape, 62, 66) for shape in shapes) > 0.5 * gap(labels.points, 62, 66)


def test_any_markup_keeps_its_format_names_and_hidden_points(tmp_path):
    names, visible = ("eye", "nose", "chin", "brow"), torch.tensor([True, True, True, False])
    face = Face(Landmarks(portrait().points[[36, 30, 8, 19]].double(), visible), PHOTO, names)
    write_faces([face], tmp_path / "own.ljson", "ljson")
    synth(tmp_path, f"landmarks={tmp_path}/own.ljson", "poses=[[0,0],[25,0]]", "expressions=neutral")
    front, turned = (
        read_faces(tmp_path / "views" / f"yaw+{yaw}_pitch+0_neutral.ljson")[0] for yaw in (0, 25)
    )
    assert turned.names == names and turned.visible.tolist() == visible.tolist()
    moves = (turned.landmarks.points - front.landmarks.points)[:, 0]
    assert moves[1] > moves[0] + 3  # the nose leads


def test_no_label_file_is_overwritten(tmp_path):
    (tmp_path / "views").mkdir()
    (own := tmp_path / "views" / "frontal_neutral.pts").write_text("the user's own")
    with pytest.raises(InputError, match="never overwritten"):
        synth(tmp_path, "poses=frontal", "expressions=neutral")
    assert list(tmp_path.rglob("*.*")) == [own] and own.read_text() == "the user's own"


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ("poses=[sideways]", "any of frontal"),
        ("poses=[[85,0]]", "too far"),
        ("expressions=[glee]", "nor one of"),
        ("faps={open_jw:3}", "open_jaw"),
        ("size=3", "out of range"),
    ],
)
def test_a_mistake_names_its_remedy(tmp_path, mistake, message):
    with pytest.raises(InputError, match=message):
        synth(tmp_path, mistake)
