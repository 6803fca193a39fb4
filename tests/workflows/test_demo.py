from facegp.cli.looking import demo
from facegp.io.config import configure
from facegp.io.images import image_size
from facegp.io.labels import read_rows
from facegp.workflows import demo as workflow


def test_the_demo_fits_its_targets_says_where_they_are_from_and_runs_twice(tmp_path, capsys):
    config = configure("demo", [f"output={tmp_path}"])
    demo(config)
    assert "made from one photo" in capsys.readouterr().out
    assert min(image_size(tmp_path / "demo.jpg")) > 400

    (tmp_path / "portrait.pts").write_text("the user's own")
    statuses, error = workflow.demo(config)
    assert statuses == {"ok": len(workflow.TAKES), "reference": 1}
    assert error < 3
    assert (tmp_path / "portrait.pts").read_text() == "the user's own"
    rows = {row.image.rpartition("-")[2]: row for row in read_rows(tmp_path / "results" / "landmarks.csv")}
    assert rows["left.jpg"].yaw < -10 and rows["right.jpg"].yaw > 10
