import csv
from pathlib import Path

import numpy as np
import pytest

from facegp.errors import InputError
from facegp.io.labels import Row, header, read_rows, write_rows
from facegp.io.labels.decimals import padded, thousandths


def write(path, rows, points, extras=()):
    with open(path, "w", newline="", encoding="utf-8") as file:
        write_rows(file, rows, points, extras)
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file, strict=True))


def test_the_columns_are_the_documented_ones():
    assert ",".join(header(2, ["z"])) == (
        "image,frame,time,person,status,confidence,yaw,pitch,roll,message,x0,y0,x1,y1,z0,z1"
    )
    with pytest.raises(InputError, match="choose from visibility"):
        header(2, ["depth"])


def test_rows_of_different_markups_are_padded_and_come_back_unpadded(tmp_path):
    wide = np.array([[1.23456, 2], [3, 4], [5, 6]])
    hidden_last = np.array([[1.23456789, 2], [np.nan, np.nan]])
    rows = [
        Row("/a/banana.mp4", 250, 10.0, "nan", "ok", 0.5, -12.5, 0, 3, points=wide, z=np.arange(3.0)),
        Row("b.jpg", status="reference", points=hidden_last),
        Row("c.jpg", status="error", message='cut, "badly"\nindeed'),
    ]
    cells = write(tmp_path / "a.csv", rows, 3, ["z"])
    assert all(None not in row and None not in row.values() for row in cells)
    assert [cells[0][key] for key in ("image", "time", "person", "x0")] == [
        "/a/banana.mp4",
        "10",
        "nan",
        "1.235",
    ]
    assert cells[1]["x2"] == cells[2]["x0"] == cells[2]["confidence"] == ""

    fit, reference, failure = read_rows(tmp_path / "a.csv")
    assert (fit.frame, fit.time, fit.confidence, fit.yaw, fit.z.tolist()) == (250, 10, 0.5, -12.5, [0, 1, 2])
    np.testing.assert_array_equal(reference.points, hidden_last)
    assert reference.z is None and reference.face().visible.tolist() == [True, False]
    assert failure == rows[2]


@pytest.mark.parametrize("text", ["=SUM(A1)", "+1", "-x", "@home", "'=quoted"])
def test_text_that_a_spreadsheet_would_run_is_defused_and_restored(tmp_path, text):
    [cells] = write(tmp_path / "a.csv", [Row(f"{text}.jpg", person=text, message=text)], 1)
    assert cells["person"] == cells["message"] == f"'{text}" and cells["image"] == f"./{text}.jpg"
    [row] = read_rows(tmp_path / "a.csv")
    assert row.person == row.message == text and Path(row.image) == Path(f"{text}.jpg")


def test_a_row_that_was_cut_short_is_refused_after_the_whole_ones(tmp_path):
    (tmp_path / "a.csv").write_text("image,x0,y0,x1,y1\na.jpg,1,2,3,4\nb.jpg,1,2")
    rows = read_rows(tmp_path / "a.csv")
    assert next(rows).image == "a.jpg"
    with pytest.raises(InputError, match="line 3: it has 3 cells under 5 columns"):
        next(rows)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_looked_up_digits_are_those_that_python_prints(dtype):
    chance = np.random.default_rng(0)
    runs = list((chance.normal(size=(300, 6)) * 10.0 ** chance.integers(-4, 5, (300, 1))).astype(dtype))
    runs += [
        np.array(run, dtype)
        for run in ([0, -0.0, 0.0625, 9.9999, -9998.9, 1], [np.nan, 1, 2, 3, 4, 5], [1, 2])
    ]
    runs += [None, np.full(6, np.inf, dtype), np.full((3, 2), 9999.9999, dtype)]
    assert thousandths(runs, 6) == [padded(run, 6, ",%.3f") for run in runs]
    assert thousandths([None], 0) == [""]
