import numpy as np
import torch

from facegp.io.images import read_image
from facegp.io.labels import Row
from facegp.io.video import read_frames
from facegp.workflows.drawing import with_points
from facegp.workflows.overlays import write_overlay
from tests.people import shot, write_shot
from tests.workflows.test_exports import fit, write_clip


def greenness(picture, points):
    x, y = points.round().astype(int).T
    return (picture[1].float() - picture[0])[y, x].mean()


def test_a_dot_is_centred_between_pixels_and_stray_points_are_left_out():
    points = np.array([[10.3, 20.6], [np.nan, np.nan], [-40, 5]])
    green = with_points(torch.zeros(1, 40, 40, dtype=torch.uint8), points, (0, 255, 0))[1].float()
    centre = [float(green.sum(axis) @ torch.arange(40.0) / green.sum()) for axis in (0, 1)]
    assert np.allclose(centre, points[0], atol=0.1)


def test_each_target_gets_an_overlay_which_is_never_taken_for_a_target(tmp_path):
    reference = write_shot(shot(), tmp_path / "me.png")
    write_shot(shot(yaw=20), tmp_path / "day" / "1.png", labelled=False)
    write_clip(tmp_path / "day" / "2.mkv", [0, 0, 0])
    (tmp_path / "broken.jpg").write_text("not a photo")
    keys = {"reference": reference, "input": tmp_path, "overlays": True, "suggest": 1}
    rows = fit(tmp_path, **keys)
    overlays = tmp_path / "overlays"
    assert sorted(path.name for path in overlays.rglob("*.*")) == ["1.png.jpg", "2.mkv.mp4"]
    assert greenness(read_image(overlays / "day" / "1.png.jpg"), rows[2].points) > 60
    assert len(list(read_frames(overlays / "day" / "2.mkv.mp4"))) == 3
    assert len(fit(tmp_path, **keys)) == len(rows)


def test_each_frame_gets_its_own_row(tmp_path):
    clip, places = write_clip(tmp_path / "a.mp4", [0, 0, 0]), np.array([[[50.0, 50]], [[240, 60]]])
    rows = [Row("", 0, points=places[0]), Row("", 1, status="no_face"), Row("", 2, points=places[1])]
    write_overlay(clip, [*rows, Row("", 3, status="error")], tmp_path / "out" / "a.mp4")
    frames = [frame.pixels for frame in read_frames(tmp_path / "out" / "a.mp4", colour=True)]
    drawn = [[bool(greenness(frame, place) > 60) for place in places] for frame in frames]
    assert drawn == [[True, False], [False, False], [False, True]]
