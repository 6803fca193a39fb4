import numpy as np
import pytest

from facegp.errors import InputError
from facegp.io.labels import Row, read_faces
from facegp.workflows.corrections.choosing import choose
from facegp.workflows.report.fits import entry_of
from tests.people import shot, write_shot
from tests.workflows.test_exports import fit


def entry(name, yaw, confidence, person="ann"):
    status = "ok" if confidence > 0.5 else "review"
    return entry_of(
        Row(name, person=person, status=status, confidence=confidence, points=shot(yaw=yaw).points.numpy())
    )


def chosen(entries, count):
    return [each.image for each in choose(entries, {"ann": [shot().points.numpy()]}, count)]


def test_the_choice_is_doubtful_and_varied():
    entries = [
        entry("bad", 20, 0.1),
        entry("its twin", 20, 0.11),
        entry("good", -20, 0.99),
        entry("poor", -20, 0.4),
    ]
    assert chosen([*entries, entry_of(Row("faceless", status="no_face"))], 2) == ["bad", "poor"]
    assert len(chosen(entries, 10)) == 4


def test_a_copy_of_the_reference_teaches_least():
    assert chosen([entry("copy", 0, 0.9), entry("turned", 20, 0.99)], 1) == ["turned"]


def test_people_take_turns():
    entries = [entry("ann 1", 20, 0.1), entry("ann 2", -20, 0.2), entry("bob", 10, 0.99, "bob")]
    assert chosen(entries, 2) == ["ann 1", "bob"]


def test_each_round_gets_a_fresh_folder(tmp_path):
    keys = {"reference": write_shot(shot(), tmp_path / "me.png"), "suggest": 1}
    keys["input"] = write_shot(shot(yaw=20), tmp_path / "José's.png", labelled=False)
    rows, first = fit(tmp_path / "out", **keys), tmp_path / "out/suggestions/1/cvat.xml"
    [face] = read_faces(first)
    assert face.image.is_file() and np.allclose(face.placed_points(), rows[1].points, atol=0.006)
    first.write_text("half corrected")
    fit(tmp_path / "out", **keys, suggest_format="imglab")
    assert first.read_text() == "half corrected"
    assert read_faces(tmp_path / "out/suggestions/2/imglab.xml")[0].image.is_file()


@pytest.mark.parametrize("mistake", ["suggest=-1", "suggest=true", "suggest_format=pts"])
def test_a_bad_request_stops_before_any_work(tmp_path, mistake):
    with pytest.raises(InputError, match="suggest"):
        fit(tmp_path / "out", mistake, input=tmp_path)
    assert not (tmp_path / "out").exists()
