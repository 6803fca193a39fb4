"""The manual's commands and code run, and its links lead somewhere."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from facegp.cli.main import main
from facegp.io.config import configure
from tests.people import shot, write_shot

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# The other pages' commands need whole data sets, clusters or an editor, so only their keys are checked.
RUN = ("README", "photos", "training", "configuration", "api", "extending")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def commands(page):
    text = "".join(blocks(page, "(?:sh|bash|shell|)")).replace("\\\n", " ")
    lines = [
        shlex.split(line, comments=True)
        for line in text.splitlines()
        if re.match(r"(\w+=\S+ )?facegp ", line)
    ]
    return [words[words.index("facegp") + 1 :] for words in lines]


@pytest.fixture
def desk(tmp_path, monkeypatch, labelled_manifest):
    """A folder with the files that the pages mention."""
    shutil.copytree(labelled_manifest.parent, tmp_path, dirs_exist_ok=True)
    (tmp_path / "manifest.csv").rename(tmp_path / "labelled.csv")
    write_shot(shot(), tmp_path / "me.jpg")
    for name, yaw in (("left", -15), ("front", 0), ("right", 15)):
        write_shot(shot(0, yaw), tmp_path / "photos" / f"{name}.png", labelled=False)
    (tmp_path / "people.csv").write_text(blocks(ROOT / "docs" / "photos.md", "csv")[0])
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.syspath_prepend(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize("page", [page for page in PAGES if page.stem in RUN], ids=lambda page: page.stem)
def test_the_commands_and_code_run(page, desk, capsys):
    assert commands(page) or blocks(page, "python")
    for words in commands(page):
        main(words)
        if words[0] == "fit":
            assert re.search(r"\b3 ok, 0 review", capsys.readouterr().out)
    exec("\n".join(blocks(page, "python")), {})


@pytest.mark.parametrize(
    "page", [page for page in PAGES if page.stem not in RUN and commands(page)], ids=lambda page: page.stem
)
def test_the_other_commands_have_real_keys(page):
    for command, *words in commands(page):
        keys = [
            word for word in words if re.fullmatch(r"[\w.]+=[^,]*", word) and not word.startswith("hydra")
        ]
        assert configure(command, keys)


def test_links_lead_to_files():
    links = [
        (page, link)
        for page in PAGES
        for link in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text("utf-8"))
    ]
    assert len(links) > 20
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []
