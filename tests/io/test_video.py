import struct
from fractions import Fraction

import av
import numpy as np
import pytest
import torch

from facegp.errors import InputError
from facegp.io.video import VideoWriter, frame_count, frame_rate, is_video, read_frames

FRAMES = 24


def pictures(height=48, width=64):
    """Noise, so that every frame takes up room, with a corner whose brightness gives the frame's number."""
    pixels = np.random.default_rng(0).integers(100, 156, (FRAMES, 1, height, width), np.uint8)
    pixels[..., :16, :16] = 10 * np.arange(FRAMES).reshape(-1, 1, 1, 1)
    return torch.from_numpy(pixels)


def numbers(frames):
    return [round(frame.pixels[:, 4:12, 4:12].float().mean().item() / 10) for frame in frames]


def encode(path, codec="libx264", ticks=range(FRAMES), **options):
    with av.open(path, "w", options=options) as container:
        stream = container.add_stream(codec, 25, width=64, height=48)
        for tick, pixels in zip(ticks, pictures(), strict=True):
            frame = av.VideoFrame.from_ndarray(pixels[0].numpy(), format="gray")
            frame.pts, frame.time_base = tick, Fraction(1, 25)
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


@pytest.mark.parametrize("name", ["a.mp4", "a.MOV", "a.mkv", "a.avi", "a.webm"])
@pytest.mark.parametrize("colour", [False, True])
def test_frames_come_back_in_order_at_full_range(tmp_path, name, colour):
    with VideoWriter(tmp_path / name, 10) as video:
        for pixels in pictures():
            video.write(pixels)
    frames = list(read_frames(tmp_path / name, colour))
    assert is_video(name) and frame_count(tmp_path / name) == FRAMES and frame_rate(tmp_path / name) == 10
    assert numbers(frames) == [frame.index for frame in frames] == list(range(FRAMES))
    assert [frame.time for frame in frames] == pytest.approx(np.arange(FRAMES) / 10)
    assert frames[0].pixels.shape == (3 if colour else 1, 48, 64)


def test_odd_sizes_grow_by_a_pixel_without_moving_the_picture(tmp_path):
    with VideoWriter(tmp_path / "a.mp4") as video:
        video.write(pictures(47, 63)[0])
    [frame] = read_frames(tmp_path / "a.mp4")
    assert frame.pixels.shape == (1, 48, 64)
    assert frame.pixels[0, 8, 15] < 20 < 80 < frame.pixels[0, 8, 16]


def test_a_failed_run_leaves_no_video(tmp_path):
    with pytest.raises(KeyError), VideoWriter(tmp_path / "a.mp4") as video:
        video.write(pictures()[0])
        raise KeyError
    assert not list(tmp_path.iterdir())


def test_times_follow_a_varying_rate_from_the_first_frame(tmp_path):
    ticks = [5 + tick + 10 * (tick > 11) for tick in range(FRAMES)]
    times = [frame.time for frame in read_frames(encode(tmp_path / "a.mkv", ticks=ticks))]
    assert times == pytest.approx((np.array(ticks) - 5) / 25)


def test_a_phones_rotation_is_applied(tmp_path):
    path = encode(tmp_path / "a.mp4")
    data = path.read_bytes()
    start = data.index(b"tkhd") + 44
    clockwise = struct.pack(">9i", 0, 2**16, 0, -(2**16), 0, 0, 0, 0, 2**30)
    path.write_bytes(data[:start] + clockwise + data[start + 36 :])
    pixels = next(read_frames(path)).pixels
    assert pixels.shape == (1, 64, 48)
    assert pixels[0, :12, -12:].max() < 20  # the dark corner is now at the top right


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [("a.mp4", "libx264", {"movflags": "faststart"}), ("a.mkv", "libx264", {}), ("a.avi", "mpeg4", {})],
)
def test_a_truncated_file_keeps_its_frames_and_reports_the_rest(tmp_path, name, codec, options):
    path = encode(tmp_path / name, codec, **options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    frames = []
    with pytest.raises(InputError, match=f"of {FRAMES} expected frames") as error:
        frames.extend(read_frames(path))
    assert 4 < len(frames) < FRAMES and f": {len(frames)} of" in str(error.value)
    assert numbers(frames[:4]) == [0, 1, 2, 3]


def test_a_playlist_named_as_a_video_is_not_followed(tmp_path):
    encode(tmp_path / "real.mp4")
    (tmp_path / "a.mp4").write_text("ffconcat version 1.0\nfile real.mp4\n")
    with pytest.raises(InputError, match=r"a\.mp4 is not a video"):
        next(read_frames(tmp_path / "a.mp4"))


@pytest.mark.parametrize("codec", ["libx264", "mjpeg", "png"])
def test_raw_grey_is_the_same_picture_in_its_stored_range(tmp_path, codec):
    picture = np.random.default_rng(0).integers(256, size=(22, 50), dtype=np.uint8)  # whose rows are padded
    with av.open(path := tmp_path / "clip.mov", "w") as container:
        pixel_format = {"libx264": "yuv420p", "mjpeg": "yuvj422p", "png": "rgb24"}[codec]
        stream = container.add_stream(codec, 25, width=50, height=22, pix_fmt=pixel_format)
        container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="gray")))
        container.mux(stream.encode(None))
    [raw], [plain] = read_frames(path, raw=True), read_frames(path)
    stretched = (raw.pixels.float() - 16) * 255 / 219 if codec == "libx264" else raw.pixels.float()
    torch.testing.assert_close(stretched.clamp(0, 255), plain.pixels.float(), atol=1, rtol=0)
