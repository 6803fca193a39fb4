"""One labelled face, as every format reads and writes it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from numpy.typing import ArrayLike

from facegp.geometry.landmarks import Landmarks
from facegp.io.images import image_size
from facegp.io.limits import MAX_COORDINATE, MAX_POINTS
from facegp.io.video import frame_size, is_video

Lines = tuple[tuple[int, ...], ...]


@dataclass(frozen=True)
class Face:
    """A hidden point may still have an estimated place. One that has none is at (0, 0)."""

    landmarks: Landmarks  # [N, 2], float64
    image: Path | None = None  # a photo or a video
    names: tuple[str, ...] | None = None  # one for each point
    person: str = ""
    frame: int = 0  # from 0; 0 for a still
    lines: Lines = ()  # chains of points that an editor joins; a closed one ends where it starts
    closed_lines: tuple[int, ...] = ()  # the lines that a .tem flags as closed
    parts: tuple[tuple[str, tuple[int, ...]], ...] = ()  # named groups of points
    size: tuple[int, int] | None = None  # the image's (height, width), where it is already known
    source: Path | None = None  # the label file that it was read from

    @property
    def in_video(self) -> bool:
        return self.image is not None and is_video(self.image)

    @property
    def subject(self) -> Path:
        """The image, or for want of one the label file's path without its suffix."""
        return self.image or (self.source.with_suffix("") if self.source else Path("face"))

    @property
    def edges(self) -> list[tuple[int, int]]:
        """The lines, as pairs of points."""
        return [(a, b) for line in self.lines for a, b in pairwise(line) if a != b]

    @property
    def visible(self) -> np.ndarray:
        """[N], bool."""
        return self.landmarks.visible.numpy(force=True)

    def placed_points(self) -> np.ndarray:
        """[N, 2], with NaN for the hidden points that have no estimated place."""
        points = self.landmarks.points.numpy(force=True).astype(float)
        points[~self.visible & ~points.any(1)] = np.nan
        return points

    def visible_points(self) -> np.ndarray:
        """[N, 2], with NaN for every hidden point."""
        return np.where(self.visible[:, None], self.placed_points(), np.nan)

    def flags(self) -> list[int]:
        """COCO's and YOLO's v for each point: 0 if it has no place, 1 if it is hidden, 2 if it is visible."""
        return (np.isfinite(self.placed_points()[:, 0]).astype(int) + self.visible).tolist()

    def bounds(self) -> tuple[float, float, float, float]:
        """(left, top, width, height) of the points that have a place."""
        points = self.placed_points()
        points = points[np.isfinite(points[:, 0])]
        if len(points) == 0:
            return 0, 0, 0, 0
        (left, top), (right, bottom) = points.min(0).tolist(), points.max(0).tolist()
        return left, top, right - left, bottom - top


def make_landmarks(points: ArrayLike, visible: ArrayLike = True) -> Landmarks:
    """Checked landmarks from a file's points [N, 2], in which NaN marks one that has no place."""
    array = np.array(points, float)
    check_count(len(array) if array.ndim else 0)
    if array.ndim != 2 or array.shape[1] != 2:
        raise ValueError("a point is not a pair of numbers")
    if (far := np.abs(array) > MAX_COORDINATE).any():
        raise ValueError(
            f"the coordinate {array[far][0]:g} is over the limit of {MAX_COORDINATE:,.0f} pixels"
        )
    placed = np.isfinite(array).all(1)
    if (halves := np.isfinite(array).any(1) & ~placed).any():
        raise ValueError(f"point {halves.argmax()} has only one coordinate")
    array[~placed] = 0
    return Landmarks(torch.from_numpy(array), torch.from_numpy(placed & np.asarray(visible, bool)))


def visible_from_flags(flags: np.ndarray) -> np.ndarray:
    """Undo `Face.flags`. Predictions put a score there, or 1 throughout, and mean nothing hidden by it."""
    return flags >= 2 if (flags == 2).any() else flags > 0


def check_count(count: int) -> int:
    if not 1 <= count <= MAX_POINTS:
        raise ValueError(f"a face has {count:,} points, and the limits are 1 and {MAX_POINTS:,}")
    return count


def check_indices(indices: Sequence[int], count: int) -> tuple[int, ...]:
    if wrong := [index for index in indices if not isinstance(index, int) or not 0 <= index < count]:
        raise ValueError(f"a line or group names point {wrong[0]!r:.40}, but there are {count} points")
    return tuple(indices)


def chain_edges(edges: Sequence[Sequence[int]], count: int) -> Lines:
    """Join pairs of points that follow on from each other into lines."""
    lines: list[list[int]] = []
    for start, end in (check_indices(edge, count) for edge in edges):
        if lines and lines[-1][-1] == start != lines[-1][0]:
            lines[-1].append(end)
        else:
            lines.append([start, end])
    return tuple(map(tuple, lines))


def picture_size(path: Path) -> tuple[int, int]:
    """(height, width) of a photo or of a video's frames."""
    return frame_size(path) if is_video(path) else image_size(path)
