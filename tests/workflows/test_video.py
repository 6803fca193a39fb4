"""A clip gives one row for each frame."""

import os
from pathlib import Path

import av
import numpy as np
import pytest
import torch

from facegp.io.journal import Piece
from facegp.workflows.annotate import clips
from facegp.workflows.annotate.plan import Item, Person
from facegp.workflows.annotate.records import record_type, target_rows
from tests.cli.running import assert_same_rows, drifting, fit, write_clip, write_photos


@pytest.fixture(autouse=True)
def reference(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_photos(".", 0)[0]


def points_of(rows):
    return np.stack([row.points for row in rows])


def test_windows_leave_no_seam_and_smoothing_can_be_turned_off(reference, monkeypatch):
    monkeypatch.setattr(clips, "MOST_FRAMES", 7)
    frames, truth = drifting(15)
    generator = torch.Generator().manual_seed(0)
    noisy = [(frame + 8 * torch.randn(frame.shape, generator=generator)).clamp(0, 255) for frame in frames]
    write_clip("clip.mp4", [frame.byte() for frame in noisy])
    smooth, raw = (
        fit(reference, "input=clip.mp4", f"smooth={on}", output=on)[1:] for on in ("true", "false")
    )
    assert [(row.frame, row.time, row.status) for row in smooth] == [(n, n / 25, "ok") for n in range(15)]
    jumps = [np.linalg.norm(np.diff(points_of(r) - truth, axis=0), axis=-1).mean(1) for r in (smooth, raw)]
    assert jumps[0].mean() < 0.7 * jumps[1].mean() and jumps[0].max() < 0.3
    assert abs((points_of(smooth) - points_of(raw))[..., 0].mean()) < 0.02  # a frame's delay would be 1


def test_smoothing_is_the_same_wherever_windows_meet_and_stops_at_a_cut():
    records = np.zeros(13, record_type(1, ()))
    records["unit"], records["cut"][8] = 100, True
    records["points"][:8] = np.random.default_rng(0).normal(0.3, 0.1, (8, 1, 2))

    def smoothed(size):
        windows = [records[first : first + size] for first in range(0, 13, size)]
        pieces = (Piece(b"", count=len(window), data=window.tobytes()) for window in windows)
        return points_of(target_rows(Item(Person("a"), "clip.mp4"), pieces, (), smoothed=True))

    whole = smoothed(13)
    assert (whole[1:7] != records["points"][1:7]).all() and not whole[8:].any()
    for size in (2, 3, 4):
        np.testing.assert_array_equal(smoothed(size), whole)


def test_a_phone_s_rotation_is_applied(reference):
    frames, truth = drifting(3)
    with av.open("phone.mp4", "w") as container:
        stream = container.add_stream("libx264", 25, {"crf": "16"})
        stream.codec_context.height, stream.codec_context.width = frames[0].shape[1:]
        stream.set_display_rotation(90)
        for frame in frames:
            stored = np.ascontiguousarray(np.rot90(frame[0].numpy(), -1))
            container.mux(stream.encode(av.VideoFrame.from_ndarray(stored, format="gray")))
        container.mux(stream.encode(None))
    assert np.linalg.norm(points_of(fit(reference, "input=phone.mp4")[1:]) - truth, axis=-1).mean() < 1


def test_broken_clips_keep_what_was_read_and_leave_the_others_alone(reference):
    frames = drifting(16)[0]
    write_clip("clips/c.mp4", frames[:4])
    write_clip("clips/b.mkv", frames)
    os.truncate("clips/b.mkv", os.path.getsize("clips/b.mkv") - 600)
    Path("clips/a.mp4").write_text("no video")
    _, unread, *cut, rest = (rows := fit(reference, "input=clips"))[:-4]
    assert (unread.status, unread.frame) == ("error", 0) and "a.mp4 is not a video" in unread.message
    assert 0 < len(cut) < 16 and [(r.frame, r.status) for r in cut] == [(n, "ok") for n in range(len(cut))]
    assert (rest.status, rest.frame) == ("error", len(cut)) and "b.mkv is truncated" in rest.message
    assert_same_rows(rows[-4:], fit(reference, "input=clips/c.mp4", output="alone")[1:])
    assert_same_rows(fit(reference, "input=clips"), rows)


def test_a_batch_holds_short_clips_of_one_size_up_to_a_window(monkeypatch):
    monkeypatch.setattr(clips, "MOST_FRAMES", 5)
    shapes = {"a": (2, 32), "b": (3, 32), "c": (1, 32), "d": (1, 48), "e": (7, 48)}
    paths = [
        write_clip(f"{name}.mp4", torch.zeros(count, 1, side, side, dtype=torch.uint8))
        for name, (count, side) in shapes.items()
    ]
    windows = (window for path in paths for window in clips.windows(Item(Person("a"), path)))
    assert [[len(w.pixels) for w in batch] for batch in clips.batches(windows)] == [
        [2, 3],
        [1],
        [1],
        [5],
        [2],
    ]


def test_a_resumed_clip_s_end_is_not_joined_to_the_clip_before_it(monkeypatch):
    monkeypatch.setattr(clips, "MOST_FRAMES", 5)
    short, long = (Item(Person("a"), write_clip(f"{n}.mp4", drifting(n)[0])) for n in (2, 7))
    windows = [*clips.windows(short), *clips.windows(long, first=5), *clips.windows(short)]
    assert [[window.first for window in batch] for batch in clips.batches(windows)] == [[0], [5], [0]]
