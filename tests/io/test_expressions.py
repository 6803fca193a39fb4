"""Expression files, and the other files that synthesis and the 3D model read and write."""

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from facegp.errors import InputError
from facegp.geometry.depth import generic_depth
from facegp.geometry.mesh import triangulate
from facegp.io.expressions import known_expressions, load_expression, load_textures
from facegp.io.ict import POSES, ict
from facegp.io.mesh import write_obj
from tests.synthesis.faces import drawn_face


def test_the_named_expressions_are_all_there_and_all_differ():
    names = known_expressions()
    assert {"joy", "sadness", "anger", "fear", "disgust", "surprise"} < set(names)
    assert {"closed_eyes", "open_mouth", "smile", "raised_brows"} < set(names)
    assert sum(name.startswith("viseme_") for name in names) == 14
    values = torch.stack([load_expression(name) for name in names])
    assert len(values.unique(dim=0)) == len(names) and values.any(1).all()


def test_names_numbers_and_files_agree(tmp_path):
    expected = torch.zeros(68)
    expected[[2, 18]] = torch.tensor([300, -20.5])
    (tmp_path / "mine.yaml").write_text("open_jaw: 300\n19: -20.5\n")
    for form in ({"open_jaw": 300, "19": -20.5}, {3: 300, 19: -20.5}, tmp_path / "mine.yaml"):
        assert_close(load_expression(form), expected)


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("glee", "nor one of anger"),
        ({"open_jaws": 1}, "did you mean open_jaw"),
        ({43: 1}, "3-42"),
        ({3: "wide"}, "use a number"),
        ({3: float("nan")}, "use a number"),
        ({3: 1, "open_jaw": 2}, "twice"),
    ],
)
def test_a_wrong_expression_is_explained(expression, message):
    with pytest.raises(InputError, match=message):
        load_expression(expression)


@pytest.mark.parametrize("content", [b"", b"[1, 2]", b"a: [", b"\xff\xfe\x00"])
def test_a_wrong_file_is_named(tmp_path, content):
    (tmp_path / "wrong.yaml").write_bytes(content)
    with pytest.raises(InputError, match=r"wrong\.yaml"):
        load_expression(tmp_path / "wrong.yaml")


def test_teeth_are_brighter_than_the_cavity():
    textures = load_textures()
    assert textures.teeth.mean() > 1.5 * textures.cavity.mean()
    assert all(texture.min() >= 0 and texture.max() <= 1 for texture in vars(textures).values())


def test_an_obj_mesh_stands_upright_and_faces_the_viewer(tmp_path):
    points = torch.rand(12, 3, generator=torch.Generator().manual_seed(0))
    write_obj(tmp_path / "new" / "face.obj", points, triangulate(points[:, :2]))
    rows = [line.split() for line in (tmp_path / "new" / "face.obj").read_text().splitlines()]
    vertices = np.array([row[1:] for row in rows if row[0] == "v"], dtype=np.float32)
    a, b, c = vertices[np.array([row[1:] for row in rows if row[0] == "f"], dtype=int).T - 1]
    assert_close(torch.tensor(vertices), points * torch.tensor([1, -1, 1]))
    assert (np.cross(b - a, c - a)[:, 2] > 0).all()


def test_a_wrong_mesh_is_refused(tmp_path):
    with pytest.raises(InputError, match="points 0 to 2"):
        write_obj(tmp_path / "face.obj", torch.eye(3), torch.tensor([[1, 2, 3]]))
    with pytest.raises(InputError, match="cannot write"):
        write_obj(tmp_path, torch.eye(3), torch.tensor([[0, 1, 2]]))


@pytest.fixture
def ict_arrays():
    """A head in ICT-FaceKit's layout, with a second ring of vertices in front of the jaw line."""
    points, markup = drawn_face("ibug68")
    head = torch.cat([points - points[30], generic_depth(points, markup)[:, None]], -1).numpy()
    neutral = np.concatenate([head, head[:17] * [0.95, 1, 0.6]]) * [0.09, -0.09, 0.09]
    identity = 0.05 * np.random.default_rng(0).standard_normal((4, *neutral.shape))
    strips = np.stack([np.arange(17), 68 + np.arange(17)], 1)
    strips[8] = 8
    return {"neutral": neutral, "identity": identity, "contour_candidates": strips}


def test_ict_people_turn_the_way_their_views_are_named(tmp_path, ict_arrays):
    np.savez(tmp_path / "ict68.npz", **ict_arrays)
    examples = ict(tmp_path, people=3)
    assert len(examples) == 21 and len({example.person for example in examples}) == 3
    assert [example.view for example in examples[:7]] == list(POSES)
    nose = {e.view: e.landmarks.points[30] - e.landmarks.points[[36, 45]].mean(0) for e in examples[:7]}
    across = [nose[view][0] for view in ("left_45", "left_22", "frontal", "right_22", "right_45")]
    assert across == sorted(across) and nose["up_30"][1] < nose["frontal"][1] < nose["down_30"][1]
    assert torch.equal(ict(tmp_path, 3)[9].landmarks.points, examples[9].landmarks.points)
    assert not torch.equal(ict(tmp_path, 3, seed=1)[9].landmarks.points, examples[9].landmarks.points)


def test_ict_labels_the_far_cheeks_silhouette(tmp_path, ict_arrays):
    def views(arrays):
        np.savez(tmp_path / "ict68.npz", **arrays)
        return {example.view: example.landmarks.points for example in ict(tmp_path, people=1)}

    sliding, fixed = views(ict_arrays), views(ict_arrays | {"contour_candidates": np.arange(17)[:, None]})
    assert torch.equal(sliding["frontal"], fixed["frontal"])
    assert torch.equal(sliding["right_45"][:9], fixed["right_45"][:9])
    assert (sliding["right_45"][9:17, 0] > fixed["right_45"][9:17, 0]).all()
    assert (sliding["left_45"][:8, 0] < fixed["left_45"][:8, 0]).all()


def test_a_wrong_ict_file_is_refused(tmp_path, ict_arrays):
    with pytest.raises(InputError, match=r"ict68\.npz"):
        ict(tmp_path)
    for change in (
        {"neutral": np.array([{}])},
        {"neutral": np.zeros((5, 3))},
        {"contour_candidates": [[999]] * 17},
    ):
        np.savez(tmp_path / "ict68.npz", **ict_arrays | change)
        with pytest.raises(InputError, match="not ICT-FaceKit"):
            ict(tmp_path)
    with pytest.raises(InputError, match="people=0"):
        ict(tmp_path, people=0)
