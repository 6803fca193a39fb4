"""A run gives every target its row."""

import json
from dataclasses import replace
from hashlib import sha256
from pathlib import Path

import numpy as np
import pytest
import torch

from facegp.annotator import annotate_people
from facegp.io.images import write_image
from facegp.io.saved import BUNDLED_PRIOR
from facegp.workflows.annotate import stills
from tests.cli.running import assert_same_rows, fit, write_photos
from tests.people import error, shot, write_shot


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_odd_images_get_their_rows_and_stop_nothing(capsys):
    arguments = write_photos(".", 1)
    sizes = {"blank": (200, 200), "dot": (1, 1), "tall": (3000, 2), "thin": (1, 500), "wide": (9, 3000)}
    for name, size in sizes.items():
        write_image(Path(f"photos0/{name}.png"), torch.zeros(1, *size, dtype=torch.uint8))
    write_image(Path("photos0/large.jpg"), shot().image.repeat_interleave(10, 1).repeat_interleave(10, 2))
    Path("photos0/text.jpg").write_text("no image")
    rows = {Path(row.image).stem: row for row in fit(*arguments)}
    expected = {"p0": "reference", "0": "ok", "large": "ok", "text": "error"} | dict.fromkeys(
        sizes, "no_face"
    )
    assert {name: row.status for name, row in rows.items()} == expected
    assert "text.jpg is not an image" in rows["text"].message and rows["blank"].points is None
    assert error(torch.from_numpy(rows["large"].points), 10 * shot().points + 4.5) < 2
    assert "2 ok, 0 review, 5 no_face, 1 error, 1 reference" in capsys.readouterr().out
    summary = json.loads(Path("out/run.json").read_text())
    assert summary["complete"] and summary["prior_sha256"] == sha256(BUNDLED_PRIOR.read_bytes()).hexdigest()


def test_a_huge_photo_is_never_searched_whole(monkeypatch):
    sides = []

    def measured(models, fitter, images, *rest):
        sides.extend(image.shape[1] for image in images)
        return annotate_people(models, fitter, images, *rest)

    monkeypatch.setattr(stills, "annotate_people", measured)
    monkeypatch.setattr(stills, "ENOUGH", 400)
    write_image(Path("huge.jpg"), torch.zeros(1, 1000, 1000, dtype=torch.uint8))
    assert fit(write_photos(".", 0)[0], "input=huge.jpg")[1].status == "no_face"
    assert max(sides) == 500


def test_an_image_that_breaks_the_fitter_spoils_only_its_own_row(monkeypatch):
    def fragile(models, fitter, images, *rest):
        if any(image.shape[1] == 50 for image in images):
            raise MemoryError("too large")
        return annotate_people(models, fitter, images, *rest)

    monkeypatch.setattr(stills, "annotate_people", fragile)
    arguments = write_photos(".", 3)
    write_image(Path("photos0/1.png"), shot().image[:, :50])
    rows = fit(*arguments)
    assert [row.status for row in rows] == ["reference", "ok", "error", "ok"]
    assert "1.png could not be fitted (MemoryError: too large)" in rows[2].message


def test_people_keep_their_own_points_columns_and_order():
    write_photos(".", 2), write_photos(".", 1, person=1)
    write_shot(replace(shot(1), points=shot(1).points[17:]), Path("inner.png"))
    Path("people.csv").write_text(
        "person,image,landmarks\na,photos0/1.png,\nb,inner.png,inner.pts\nb,photos1,\na,p0.png,p0.pts\n"
        "c,p1.png,absent.pts\nc,photos1,\na,photos0/1.png,\n"
    )
    rows = fit("manifest=people.csv", "columns=[visibility,uncertainty,z]")
    assert [(row.person, row.status) for row in rows] == [
        *(("a", "ok"), ("b", "reference"), ("b", "ok"), ("a", "reference")),
        *(("c", "error"), ("c", "error"), ("a", "ok")),
    ]
    for row, truth in ((rows[0], shot(0, -3).points), (rows[2], shot(1, -8).points[17:])):
        assert np.linalg.norm(row.points - truth.numpy(), axis=1).mean() < 2
        assert len(row.visibility) == len(row.uncertainty) == len(row.z) == len(truth)
        assert row.visibility.mean() > 0.8 and row.uncertainty.min() > 0
    assert rows[0].z[30] > rows[0].z[0]  # the nose is nearer than the ear


def test_a_box_chooses_the_face():
    write_photos(".", 0)
    write_image(Path("twice.png"), shot().image.repeat(1, 1, 2))
    lines = ["person,image,landmarks,box", "a,p0.png,p0.pts,"]
    truths = [shot().points + torch.tensor([offset, 0]) for offset in (288, 0)]
    for truth in truths:
        lines += [f"a,twice.png,,{' '.join(map(str, torch.cat(truth.aminmax(dim=0)).tolist()))}"]
    Path("people.csv").write_text("\n".join(lines))
    for row, truth in zip(fit("manifest=people.csv")[1:], truths, strict=True):
        assert error(torch.from_numpy(row.points), truth) < 2


def test_a_saved_model_gives_the_same_rows():
    reference, photos = write_photos(".", 2)
    rows = fit(reference, photos, "save_models=true")
    assert_same_rows(fit("model=out/models/p0.safetensors", photos, output="again"), rows[1:])
