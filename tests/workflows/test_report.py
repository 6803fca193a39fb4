import html
import json
import os
import re
import shutil
import subprocess

import numpy as np
import pytest

from facegp.io.labels import Row
from facegp.workflows.report import shortlist as shortlists
from facegp.workflows.report.fits import REVIEW, entry_of
from facegp.workflows.report.page import write_page
from facegp.workflows.report.shortlist import Shortlist
from tests.people import shot, write_shot
from tests.workflows.test_exports import fit, write_clip

BROWSER = next(filter(shutil.which, ("chromium", "chromium-browser", "google-chrome")), None)
MARKUP_AS_NAME = "</script><img src=x onerror=document.title=1>"
DRIVER = """<script>
const seen = [], note = () => seen.push([$("verdict").textContent, $("position").textContent]);
const press = (key) => { document.dispatchEvent(new KeyboardEvent("keydown", { key })); note(); };
const pick = (id, value) => { $(id).value = value; $(id).onchange(); note(); };
note(); press("ArrowRight"); press("End");
pick("status", "review"); pick("person", "bob"); pick("status", "");
pictureOf(view.shown[0]).then((picture) => {
  const result =
    { seen, box: picture.box, images: document.images.length, cards: $("cards").childElementCount };
  document.body.append(Object.assign(element("pre", JSON.stringify(result)), { id: "result" }));
});
</script>"""


def data_of(page):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', page.read_text("utf-8"))[1])


def test_a_run_leaves_a_page_with_its_counts_and_its_worst_rows_first(tmp_path):
    write_shot(shot(yaw=20), tmp_path / "in" / "a #1.png", labelled=False)
    write_clip(tmp_path / "in" / "clip.mp4", [0, 0])
    (tmp_path / "in" / "z.jpg").write_text("not a photo")
    fit(tmp_path / "out", reference=write_shot(shot(), tmp_path / "me.png"), input=tmp_path / "in")
    page = tmp_path / "out" / "report.html"
    data = data_of(page)
    assert data["counts"] == {"reference": 1, "ok": 3, "error": 1}
    assert [entry[4] for entry in data["entries"]] == ["error", "ok", "ok", "ok", "reference"]
    assert sum(data["histogram"]["ok"]) == 3
    assert sorted(data["crops"]) == ["1", "2", "3", "4"]
    assert "../in/a%20%231.png" in [url for _, url, _ in data["files"]]
    assert not re.search(r"https?://", page.read_text("utf-8"))


def test_a_bounded_shortlist_keeps_the_worst_of_each_status_and_person(monkeypatch):
    monkeypatch.setattr(shortlists, "MOST_ENTRIES", 60)
    shortlist, points = Shortlist(1), np.zeros((1, 2))
    confidences = np.random.default_rng(0).uniform(0.5, 0.9, 5000).tolist()
    shortlist.add(entry_of(Row("rare", person="bob", confidence=0.99, points=points)))
    for number, confidence in enumerate(confidences):
        shortlist.add(entry_of(Row(str(number), person="ann", confidence=confidence, points=points)))
        shortlist.add(entry_of(Row(str(number), person="ann", status="no_face")))
    kept = shortlist.worst_first()
    assert len(kept) == 60 and len(shortlist._entries) < 240
    assert [entry.value for entry in kept if entry.status == "ok"][:20] == sorted(confidences)[:20]
    assert kept[-1].image == "rare"
    assert shortlist.statuses == {"ok": 5001, "no_face": 5000} and shortlist.histogram.total() == 5001


@pytest.mark.skipif(BROWSER is None, reason="no Chromium on PATH")
def test_the_page_steps_and_filters_in_a_browser(tmp_path):
    image, points = str(write_shot(shot(), tmp_path / "José #1.png")), shot().points.numpy()
    shortlist = Shortlist(68)
    for person, status, confidence in [
        *[("ann", "ok", 0.99)] * 100,
        (MARKUP_AS_NAME, "review", 0.1),
        ("ann", "review", 0.2),
        ("bob", "ok", 0.7),
    ]:
        shortlist.add(
            entry_of(Row(image, person=person, status=status, confidence=confidence, points=points))
        )
    write_page(page := tmp_path / "report.html", tmp_path, shortlist, REVIEW)
    page.write_text(page.read_text("utf-8").replace("</body>", DRIVER + "</body>"), "utf-8")

    flags = "headless disable-gpu no-first-run disable-background-networking disable-component-update"
    flags += " disable-sync disable-quic dump-dom virtual-time-budget=3000"
    flags += " no-sandbox" if hasattr(os, "geteuid") and os.geteuid() == 0 else ""
    command = [BROWSER, *(f"--{flag}" for flag in flags.split()), f"--user-data-dir={tmp_path}/profile"]
    dom = subprocess.run([*command, page.as_uri()], capture_output=True, text=True, timeout=120).stdout
    result = json.loads(html.unescape(re.search(r'<pre id="result">(.*?)</pre>', dom)[1]))
    verdicts, positions = zip(*result["seen"], strict=True)
    assert [position.split(",")[0] for position in positions] == [
        *("1 of 103", "2 of 103", "103 of 103", "1 of 2", "nothing matches", "1 of 1"),
    ]
    assert verdicts[0] == f"{MARKUP_AS_NAME} · review · confidence 0.100"
    assert verdicts[1].startswith("ann · review") and verdicts[-1].startswith("bob · ok")
    assert result["images"] == 0 and result["cards"] == 1
    assert result["box"] == [0, 0, 288, 288]  # the file itself, not an embedded crop
