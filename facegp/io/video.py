"""Video, decoded in order and in constant memory. Seeking is not frame-exact, so nothing here seeks."""

import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np
import torch
from torch import Tensor

from facegp.errors import InputError
from facegp.io.atomic import replacing, unwritable
from facegp.io.images import as_array
from facegp.io.limits import check_file, check_pixels, unreadable

if TYPE_CHECKING:
    import av

VIDEO_SUFFIXES = (
    *(".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".mts", ".m2ts", ".ts"),
    *(".wmv", ".flv", ".ogv", ".3gp", ".mxf", ".vob", ".y4m"),
)
# FFmpeg goes by content, and its other formats include playlists that name further files and addresses.
CONTAINERS = "mov,matroska,avi,mpeg,mpegts,mpegvideo,m4v,h264,hevc,asf,flv,ogg,mxf,yuv4mpegpipe"
DEFAULT_RATE = 25.0
THREADED_PIXELS = 2**18  # smaller frames take longer to hand to a thread than to decode
STORES_LUMA = ("yuv420p", "yuvj420p", "yuv422p", "yuvj422p", "yuv444p", "yuvj444p")  # as its first plane


@dataclass(frozen=True)
class Frame:
    index: int  # from 0
    time: float  # seconds after the first frame
    pixels: Tensor  # [1 or 3, H, W], uint8, upright


def is_video(path: str | Path) -> bool:
    """Whether the name is a video's."""
    return os.fspath(path).lower().endswith(VIDEO_SUFFIXES)


def frame_count(path: Path) -> int | None:
    """The number of frames that the header states or implies. Only decoding gives the exact one."""
    with _opened(path) as stream:
        return _expected_frames(stream)


def frame_rate(path: Path) -> float:
    """Frames a second, on average."""
    with _opened(path) as stream:
        return _rate(stream)


def frame_size(path: Path) -> tuple[int, int]:
    """(height, width) of the first frame, upright."""
    height, width = next(read_frames(path)).pixels.shape[1:]
    return height, width


def read_frames(path: Path, colour: bool = False, raw: bool = False) -> Iterator[Frame]:
    """Every frame in order, grey or RGB. A damaged file yields what it can, then raises `InputError`.

    `raw` grey may be a view of the decoder's own luma, from 16 to 235, which must not be written to.
    """
    import av

    with _opened(path) as stream:
        decoder = stream.codec_context
        decoder.thread_type = "AUTO" if decoder.width * decoder.height > THREADED_PIXELS else "NONE"
        converter = av.video.reformatter.VideoReformatter()
        step, start, time, count, cause = 1 / _rate(stream), None, 0.0, 0, ""
        try:
            for picture in _decode(stream):
                check_pixels(path, picture.height, picture.width)
                clock = _clock(picture, stream)
                if start is None:
                    start = clock or 0.0
                elif clock is not None and clock - start > time:
                    time = clock - start
                else:  # raw streams have no clock, and that of joined recordings runs back
                    time += step
                if raw and picture.format.name in STORES_LUMA:
                    array = _luma(picture)
                else:
                    array = converter.reformat(picture, format="rgb24" if colour else "gray").to_ndarray()
                yield Frame(count, time, _upright(array, picture.rotation))
                count += 1
        except (av.FFmpegError, EOFError) as error:
            cause = getattr(error, "strerror", None) or str(error)
        if cause or count == 0:
            expected = _expected_frames(stream) or 0
            read = f"{count} of {expected} expected frames" if expected > count else f"{count} frames"
            raise InputError(
                f"{path} is truncated or damaged ({cause or 'no picture'}): {read} were read; "
                "copy or export it again"
            )


class VideoWriter:
    """Encodes uint8 [1 or 3, H, W] frames of one size. The file appears when the context ends without error.

    >>> with VideoWriter(path, rate=frame_rate(source)) as video:
    ...     video.write(pixels)
    """

    def __init__(self, path: Path, rate: float = DEFAULT_RATE) -> None:
        self.path = Path(path)
        self.rate = Fraction(rate).limit_denominator(1001)
        self._stream: Any = None

    def __enter__(self) -> Self:
        self._resources = ExitStack()
        return self

    def write(self, pixels: Tensor) -> None:
        import av

        # Players need colour at half resolution, and so even sides. Repeating the last row moves no point.
        array = as_array(pixels.expand(3, -1, -1))
        array = np.pad(array, ((0, array.shape[0] % 2), (0, array.shape[1] % 2), (0, 0)), "edge")
        try:
            if self._stream is None:
                self._start(*array.shape[:2])
            self._encode(av.VideoFrame.from_ndarray(array, format="rgb24"))
        except (av.FFmpegError, ValueError) as error:
            raise unwritable(self.path, error) from None

    def __exit__(self, *exception: Any) -> None:
        if exception[0] is not None:
            self._resources.__exit__(*exception)
            return
        with self._resources:
            if self._stream is not None:
                self._encode(None)

    def _start(self, height: int, width: int) -> None:
        import av

        temporary = self._resources.enter_context(replacing(self.path))
        container = self._resources.enter_context(av.open(os.path.abspath(temporary), "w"))
        if self.path.suffix.lower() == ".webm":
            codec, options = "libvpx-vp9", {"crf": "24", "deadline": "realtime"}
        else:
            codec, options = "libx264", {"crf": "18", "preset": "veryfast"}
        self._stream = container.add_stream(codec, self.rate, options)
        encoder = self._stream.codec_context
        encoder.height, encoder.width, encoder.pix_fmt = height, width, "yuv420p"

    def _encode(self, picture: "av.VideoFrame | None") -> None:
        self._stream.container.mux(self._stream.encode(picture))


@contextmanager
def _opened(path: Path) -> Iterator["av.VideoStream"]:
    import av

    check_file(Path(path))
    try:
        options = {"format_whitelist": CONTAINERS, "protocol_whitelist": "file"}
        container = av.open(os.path.abspath(path), container_options=options)
    except PermissionError as error:
        raise unreadable(path, error) from None
    except av.FFmpegError as error:
        raise InputError(
            f"{path} is not a video, or is cut off before its index ({error.strerror}); "
            "copy or export it again"
        ) from None
    with container:
        stream = container.streams.best("video")
        if not isinstance(stream, av.VideoStream) or stream.codec_context is None:
            raise InputError(f"{path} holds no video that facegp can decode; export it as H.264 in MP4")
        check_pixels(path, stream.codec_context.height, stream.codec_context.width)
        yield stream


def _decode(stream: "av.VideoStream") -> Iterator["av.VideoFrame"]:
    """The stream's pictures. FFmpeg conceals damage and takes a cut for the end, so this checks for both."""
    import av

    container = cast("av.container.InputContainer", stream.container)
    packets, end, damaged = 0, 0, False
    try:
        for packet in container.demux(stream):
            if not packet.size:  # a dropped frame, which the decoder would take for the end
                continue
            packets += 1
            end = max(end, (packet.pts or packet.dts or 0) + (packet.duration or 0))
            damaged |= packet.is_corrupt
            for picture in stream.decode(packet):
                damaged |= picture.is_corrupt
                yield picture
    except av.FFmpegError:
        yield from stream.decode(None)  # the good pictures that the decoder still holds
        raise
    for picture in stream.decode(None):
        damaged |= picture.is_corrupt
        yield picture

    # Both signs are needed: a header counts frames that were dropped, and a last frame may be held for long.
    frames_missing = not stream.frames or packets < stream.frames
    if frames_missing and end * (stream.time_base or 0) < _duration(stream) - 1.5 / _rate(stream):
        raise EOFError("it ends early")
    if damaged:
        raise EOFError("part of a picture is missing")


def _clock(picture: "av.VideoFrame", stream: "av.VideoStream") -> float | None:
    """When a picture is shown, in seconds. AVI stores only the order of decoding, so that stands in."""
    ticks = picture.dts if stream.container.format.name == "avi" else picture.pts
    return None if ticks is None or stream.time_base is None else ticks * float(stream.time_base)


def _luma(picture: "av.VideoFrame") -> np.ndarray:
    plane: Any = picture.planes[0]
    return np.frombuffer(plane, np.uint8).reshape(picture.height, plane.line_size)[:, : picture.width]


def _upright(array: np.ndarray, degrees: float) -> Tensor:
    """[H, W] or [H, W, 3] to [C, H, W]."""
    if turns := round(degrees / 90):
        array = np.rot90(array, turns).copy()
    pixels = torch.from_numpy(array)
    return pixels[None] if pixels.ndim == 2 else pixels.permute(2, 0, 1).contiguous()


def _rate(stream: "av.VideoStream") -> float:
    return float(stream.average_rate or stream.guessed_rate or DEFAULT_RATE)


def _duration(stream: "av.VideoStream") -> float:
    """The picture's length in seconds by the header, or 0. The container's own may be the sound's."""
    if stream.frames:
        return stream.frames / _rate(stream)
    if clock := re.fullmatch(r"(\d+):(\d+):(\d+\.?\d*)", stream.metadata.get("DURATION", "")):  # Matroska
        return 3600 * int(clock[1]) + 60 * int(clock[2]) + float(clock[3])
    return 0.0


def _expected_frames(stream: "av.VideoStream") -> int | None:
    seconds = _duration(stream) or float((stream.duration or 0) * (stream.time_base or 0))
    return round(seconds * _rate(stream)) if seconds > 0 else None
