"""The name of a suggested image. Editors keep little else, so it says what the image stands for."""

import hashlib
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

_NAME = re.compile(r"round([0-9]+)_(.*)_f([0-9]+)_([0-9a-f]{10})_([0-9a-f]{6})")


@dataclass(frozen=True)
class Ticket:
    round: int
    stem: str  # the target's, for people to read
    frame: int
    target: str  # see `target_code`
    fit: str  # see `fit_code`

    @classmethod
    def read(cls, image: Path) -> Self | None:
        found = _NAME.match(image.name)
        return cls(int(found[1]), found[2], int(found[3]), found[4], found[5]) if found else None

    def __str__(self) -> str:
        stem = re.sub(r"[^A-Za-z0-9-]+", "-", self.stem)[:40]
        return f"round{self.round}_{stem}_f{self.frame}_{self.target}_{self.fit}"


def target_code(image: str, person: str) -> str:
    return hashlib.sha256(repr((os.path.abspath(image), person)).encode()).hexdigest()[:10]


def fit_code(points: np.ndarray) -> str:
    """Of points [N, 2] to a hundredth of a pixel, which CVAT keeps. It tells whether any has been moved."""
    hundredths = np.nan_to_num(100 * points.astype(float)).round().astype("<i8")
    return hashlib.sha256(hundredths.tobytes()).hexdigest()[:6]
