"""The labels of one reference photo."""

from pathlib import Path

import torch

from facegp.enrolment.automatic import choose_reference
from facegp.enrolment.modeller import Modeller
from facegp.geometry.landmarks import Landmarks
from facegp.io.images import read_grey
from facegp.io.labels import Face, labels_beside, read_landmarks
from facegp.io.labels.reading import has_labels_beside


def labelled_face(photo: Path, labels: Path | None, modeller: Modeller) -> Face:
    """From the given file, or else the one beside the photo, or else model-labelled."""
    if labels or has_labels_beside(photo):
        return read_landmarks(labels or labels_beside(photo), photo)
    points = choose_reference([read_grey(photo)], modeller.prior, modeller.labeller, str(photo))[1]
    return Face(Landmarks.from_points(points.to("cpu", torch.float64)), photo)
