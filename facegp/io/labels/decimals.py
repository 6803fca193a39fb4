"""Runs of numbers as cells of a table, each after a comma. None is a run of empty cells."""

from collections.abc import Sequence
from functools import cache
from itertools import compress

import numpy as np

LIMIT = 10_000  # of the numbers whose digits are looked up


def padded(values: np.ndarray | None, width: int, pattern: str) -> str:
    if values is None:
        return "," * width
    flat = tuple(values.ravel().tolist())
    if len(flat) > width:
        raise ValueError(f"a row has {len(flat)} values for {width} columns")
    return (pattern * len(flat) % flat).replace("nan", "NaN") + "," * (width - len(flat))


def thousandths(runs: Sequence[np.ndarray | None], width: int) -> list[str]:
    """Each run `padded` with `,%.3f`, which in Python would take most of the time that a table does."""
    full = {index: run.ravel() for index, run in enumerate(runs) if run is not None and run.size == width}
    values = np.array(list(full.values()), float).reshape(len(full), width)
    small = (np.abs(values) < LIMIT - 1).all(1)  # and so not NaN
    wholes, parts = np.divmod(np.rint(np.abs(values[small]) * 1000).astype(np.int32), 1000)
    heads, tails = _digits()
    cells = np.stack([heads[wholes + LIMIT * np.signbit(values[small])], tails[parts]], -1)
    texts = {
        i: own.tobytes().translate(None, b"\0").decode()
        for i, own in zip(compress(full, small), cells, strict=True)
    }
    return [texts[index] if index in texts else padded(run, width, ",%.3f") for index, run in enumerate(runs)]


@cache
def _digits() -> tuple[np.ndarray, np.ndarray]:
    """What stands before and after the point, in eight bytes each."""
    heads = [b",%b%d" % (sign, whole) for sign in (b"", b"-") for whole in range(LIMIT)]
    return np.array(heads, "S8").view("u8"), np.array([b".%03d" % part for part in range(1000)], "S8").view(
        "u8"
    )
