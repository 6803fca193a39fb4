"""NumPy's `.npy`: [N, 2] for one face, or [frames, N, 2]. A third column is depth, and is dropped."""

from collections.abc import Iterator
from dataclasses import replace
from tokenize import TokenError

import numpy as np

from facegp.io.labels.base import Format
from facegp.io.labels.face import Face, check_count, make_landmarks
from facegp.io.labels.source import LabelFile
from facegp.io.limits import MAX_SET_BYTES


class Npy(Format):
    name = "npy"
    suffixes = (".npy",)
    layout = "an array of numbers [N, 2] or [frames, N, 2], saved by numpy.save"
    max_bytes = MAX_SET_BYTES

    def read(self, file: LabelFile) -> Iterator[Face]:
        try:  # mapping the file never unpickles, and allocates nothing that a header merely claims
            array = np.lib.format.open_memmap(file.path, mode="r")
        except TokenError:
            raise ValueError("its header is damaged") from None
        if array.dtype.kind not in "fiu" or array.ndim not in (2, 3) or array.shape[-1] not in (2, 3):
            raise ValueError(f"it is {array.dtype} {list(array.shape)}")
        check_count(array.shape[-2])
        image = file.own_image()
        for frame, points in enumerate(array.reshape(-1, *array.shape[-2:])):
            face = file.face(make_landmarks(points[:, :2]), image)
            yield replace(face, frame=frame) if array.ndim == 3 and (image is None or face.in_video) else face
