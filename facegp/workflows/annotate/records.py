"""Annotations as the journal keeps them, and as the rows that they become."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain, pairwise

import numpy as np
import torch
from torch import Tensor

from facegp.fitting.annotations import Annotations, Verdict, links
from facegp.fitting.smoothing import RADIUS, smooth
from facegp.io.journal import Piece
from facegp.io.labels import Row
from facegp.workflows.annotate.plan import Item

FIELDS = ("verdict", "confidence", "angles", "unit", "points")
EXTRA_FIELDS = {"visibility": "visible", "uncertainty": "uncertainty", "z": "depth"}  # by column
WORDS = [(verdict.status, verdict.message) for verdict in Verdict]


@cache
def record_type(points: int, extras: tuple[str, ...]) -> np.dtype:
    head = [("time", "<f8"), ("cut", "?"), ("verdict", "u1"), ("confidence", "<f4"), ("unit", "<f4")]
    tail = [(EXTRA_FIELDS[extra], "<f4", (points,)) for extra in extras]
    return np.dtype([*head, ("angles", "<f4", (3,)), ("points", "<f4", (points, 2)), *tail])


def to_records(
    annotations: Annotations, extras: tuple[str, ...], times: Sequence[float] = (), cuts: Tensor | None = None
) -> np.ndarray:
    records = np.zeros(len(annotations), record_type(annotations.points.shape[1], extras))
    for name in (*FIELDS, *(EXTRA_FIELDS[extra] for extra in extras)):
        records[name] = getattr(annotations, name).numpy(force=True)
    if cuts is not None:
        records["time"], records["cut"] = times, cuts.numpy(force=True)
    return records


def target_rows(
    item: Item, pieces: Iterator[Piece], extras: tuple[str, ...], smoothed: bool
) -> Iterator[Row]:
    """A row for each frame, and one more for the part of the target that could not be read."""
    frame, fault = 0, ""

    def windows() -> Iterator[np.ndarray]:
        nonlocal fault
        for piece in pieces:
            fault = piece.fault
            if piece.count:
                fixed, each = record_type(0, extras).itemsize, 8 + 4 * len(extras)
                yield np.frombuffer(
                    piece.data, record_type((len(piece.data) // piece.count - fixed) // each, extras)
                )

    for records in _smoothed(windows()) if smoothed else windows():
        columns = (records[name].tolist() for name in ("time", "verdict", "confidence", "angles"))
        for index, (time, verdict, confidence, (yaw, pitch, roll)) in enumerate(zip(*columns, strict=True)):
            status, message = WORDS[verdict]
            row = Row(
                item.image, frame, time, item.person.name, status, confidence, yaw, pitch, roll, message
            )
            if verdict < Verdict.PROFILE:
                row.points = records["points"][index]
                for extra in extras:
                    setattr(row, extra, records[EXTRA_FIELDS[extra]][index])
            yield row
            frame += 1
    if fault:
        yield Row(item.image, frame, None if frame else 0, item.person.name, "error", message=fault)


def _smoothed(windows: Iterator[np.ndarray]) -> Iterator[np.ndarray]:
    """Each window is smoothed with the ends of its neighbours, so that no seam shows."""
    before = None
    for window, after in pairwise(chain(windows, [None])):
        assert window is not None
        lead, trail = (
            window[:0] if before is None else before[-RADIUS:],
            window[:0] if after is None else after,
        )
        records = np.concatenate([lead, window, trail[:RADIUS]])
        points, units, verdicts, cuts = (
            torch.from_numpy(records[name].copy()) for name in ("points", "unit", "verdict", "cut")
        )
        records["points"] = smooth(points, units, links(verdicts, cuts)).numpy()
        before = window
        yield records[len(lead) : len(lead) + len(window)]
