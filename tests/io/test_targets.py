from pathlib import Path

import pytest

from facegp.errors import InputError
from facegp.io.limits import MAX_NESTING
from facegp.io.targets import expand


@pytest.fixture
def tree(tmp_path, monkeypatch):
    names = [
        "10.jpg",
        "2.JPG",
        "me.png",
        "me.pts",
        "._2.JPG",
        ".cache/1.jpg",
        "b/2.jpg",
        "b/clip.MP4",
        "out/o.jpg",
    ]
    for name in [*(f"in/{name}" for name in names), "take [1]/a[2].jpg", "take [1]/a2.jpg"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    monkeypatch.chdir(tmp_path)
    return tmp_path


def found(pattern, *leave_out):
    return [path.as_posix() for path in expand(Path(pattern), map(Path, leave_out))]


@pytest.mark.parametrize("pattern", ["in", "in/*", "in/**", "in/**/*", "i?"])
def test_a_search_is_in_natural_order_without_references_outputs_or_hidden_files(tree, pattern):
    expected = ["in/2.JPG", "in/10.jpg", "in/b/2.jpg", "in/b/clip.MP4"]
    assert found(pattern, tree / "in/me.png", "in/b/../out") == expected


def test_a_globs_suffix_matches_in_either_case(tree):
    assert found("in/*.jpg") == ["in/2.JPG", "in/10.jpg"]


def test_brackets_in_a_name_that_exists_are_no_wildcard(tree):
    assert found("take [1]/a[2].jpg") == ["take [1]/a[2].jpg"]
    assert found("take [1]/a[23].jpg") == ["take [1]/a2.jpg"]


def test_a_named_file_always_comes_back(tree):
    assert found("in/me.png", "in/me.png") == ["in/me.png"]
    assert found("gone.jpg") == ["gone.jpg"]
    assert found("gone*.jpg") == []


def test_an_output_folder_around_the_input_leaves_it_in(tree):
    assert found("in/b", "in") == found("in/b", "in/b") == ["in/b/2.jpg", "in/b/clip.MP4"]


def test_links_are_followed_but_not_in_circles(tree):
    (tree / "in/b/again").symlink_to(tree / "in/b")
    (tree / "in/b/more").symlink_to(tree / "in/out")
    assert found("in/b") == ["in/b/2.jpg", "in/b/clip.MP4", "in/b/more/o.jpg"]
    assert found("in/b", "in/out") == ["in/b/2.jpg", "in/b/clip.MP4"]


def test_the_nesting_limit(tmp_path):
    tmp_path.joinpath(*"a" * (MAX_NESTING + 1)).mkdir(parents=True)
    with pytest.raises(InputError, match="nested folders"):
        expand(tmp_path)
