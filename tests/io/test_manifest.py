from dataclasses import replace
from pathlib import Path

import pytest

from facegp.errors import InputError
from facegp.io.manifest import Entry, read_manifest

CLEAN = "person,image,landmarks,view\nJosé,a/1.jpg,a/1.pts,frontal\n007,/b/2.jpg,,\n"


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "m.csv").write_bytes(text.encode(encoding))
    return read_manifest(tmp_path / "m.csv")


def test_paths_start_at_the_manifest_and_names_stay_text(tmp_path):
    assert read(tmp_path, CLEAN) == [
        Entry("José", tmp_path / "a/1.jpg", tmp_path / "a/1.pts", "frontal", line=2, typed_image="a/1.jpg"),
        Entry("007", Path("/b/2.jpg"), None, line=3, typed_image="/b/2.jpg"),
    ]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",,\n,,,,,\n\n"),
        CLEAN.replace("/1", "\\1"),
        CLEAN.replace("person,image", "Person,IMAGE").replace("frontal", "Frontal"),
        CLEAN.replace("2.jpg,,", "2.jpg"),
        CLEAN.replace("é", "e\u0301"),
        "\ufeff" + CLEAN,
        "Study 2, spring,,\n\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN + CLEAN.splitlines()[0],
    ],
)
def test_a_spreadsheets_variants_read_as_the_clean_file(tmp_path, text):
    def essence(entries):
        return [replace(entry, line=0, typed_image="") for entry in entries]

    assert essence(read(tmp_path, text)) == essence(read(tmp_path, CLEAN))


@pytest.mark.parametrize("box", ["1 2 30.5 40", '"1,2,30.5,40"', '"[1, 2, 30.5, 40]"', '"1 2 30,5 40"'])
def test_boxes(tmp_path, box):
    assert read(tmp_path, f"person,image,box\nann,a.jpg,{box}\n")[0].box == (1, 2, 30.5, 40)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.partition("\n")[2], "no header row"),
        (CLEAN.partition("\n")[0], "no rows"),
        (CLEAN.replace("landmarks", "landmark"), "named landmark but none named landmarks"),
        (CLEAN.replace("view", "image"), "two columns named image"),
        (CLEAN.replace("007", ""), "line 3: the person is empty"),
        (CLEAN.replace("José", "Ruiz, José"), "line 2: it has 5 cells"),
        (CLEAN.replace("a/1.jpg", '"a/1.jpg'), "unclosed quote"),
        (CLEAN.replace("frontal", '"frontal'), "unclosed quote"),
        ("person,image,box\nann,a.jpg,50 50 20 20", "line 2: .*not a width and height"),
        ("person,image,box\nann,a.jpg,50 50", "line 2: .*not four numbers"),
    ],
)
def test_mistakes_name_the_line_and_the_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=f"m.csv.*{message}"):
        read(tmp_path, text)


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_another_encoding_is_named_as_the_cause(tmp_path, encoding):
    with pytest.raises(InputError, match="save it as UTF-8"):
        read(tmp_path, CLEAN, encoding)
