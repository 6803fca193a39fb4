"""`facegp eval`: annotations and labels on disk to a report."""

import warnings
from collections.abc import Sequence

import numpy as np
import torch
from omegaconf import DictConfig
from torch import Tensor

from facegp.errors import InputError
from facegp.geometry.frame import TYPICAL_ANCHORS, face_frame
from facegp.geometry.landmarks import Landmarks
from facegp.geometry.markup import Markup
from facegp.io.config import path_of
from facegp.io.labels import Face
from facegp.io.markups import known_markups, load_markup
from facegp.workflows.evaluation.comparison import Comparison, Run, Target
from facegp.workflows.evaluation.matching import match
from facegp.workflows.evaluation.measures import can_be_scored, measure_images
from facegp.workflows.evaluation.report import Report
from facegp.workflows.evaluation.sources import Source, find_runs, read_source

SHOWN = ("nme", "nme_all", "rmse", "rmse_all", "failed", "auc")
FACELIKE = 0.15  # face-frame units by which a markup's anchors may miss a typical face's


def evaluate(config: DictConfig) -> str:
    """Write the report, and return its summary in Markdown."""
    if config.predicted is None:
        raise InputError("there is nothing to score; give predicted=DIR, or a label file")
    report, truth = Report(path_of(config.output)), _read_truth(config)
    sources = {name: read_source(path) for name, path in find_runs(str(config.predicted)).items()}
    references = [face for source in sources.values() for face in source.references]
    if given := path_of(config.references):
        listed = read_source(given)
        references += listed.references or listed.faces

    labels = Landmarks.stack([face.landmarks for face in truth.faces])
    markup = _markup(config.markup, labels)
    kept = _scored(truth.faces, references, can_be_scored(labels, markup))
    matches = {name: match(truth.faces, source.faces) for name, source in sources.items()}
    runs = []
    for name, found in matches.items():
        if sources[name].faces and not found:
            raise InputError(
                f"none of the faces in {name} is on a labelled image: its first is on "
                f"{sources[name].faces[0].subject}, and the truth's on {truth.faces[0].subject}; "
                "give the labels of the same images"
            )
        points = _points([found.get(index) for index in kept], labels.size)
        runs.append(Run(name, measure_images(points, labels[kept], markup), baseline=next(iter(sources))))

    targets = [_target(truth, index, [f[index] for f in matches.values() if index in f]) for index in kept]
    note = f"Markup: {markup.name}." if markup else "No markup: the unit is taken from the labels' box."
    return report.write(Comparison("Evaluation", targets, runs, SHOWN, note), config)


def _read_truth(config: DictConfig) -> Source:
    if (path := path_of(config.truth)) is not None:
        truth = read_source(path, doubtful=False)
    elif config.get("data") is not None:
        from facegp.workflows.train import read_examples  # it imports Lightning, which is slow

        examples = [example for example in read_examples(config) if example.image]
        faces = [Face(example.landmarks, example.image, person=example.person) for example in examples]
        truth = Source(faces, [example.view for example in examples])
    else:
        raise InputError("there is nothing to score against; give truth=PATH, or data=imm|muct data.root=DIR")
    if not truth.faces:
        raise InputError(f"{path or 'the data set'} holds no labelled face; check that it is the right one")
    _check_sizes(truth.faces, truth.faces[0].landmarks.size)
    return truth


def _markup(name: str | None, labels: Landmarks) -> Markup | None:
    """The one that is named, or a known one by which the labels' eyes and mouth make a face."""
    if name:
        markup = load_markup(name)
        markup.check_size(labels.size, "the truth")
        return markup
    for markup in map(load_markup, known_markups()):
        if markup.size == labels.size:
            anchors = markup.anchor_points(labels.with_nan())
            misses = face_frame(anchors).inverse()(anchors) - anchors.new_tensor(TYPICAL_ANCHORS)
            if misses.norm(dim=-1).mean(1).nanmedian() < FACELIKE:
                return markup
    return None


def _scored(truth: list[Face], references: list[Face], measurable: Tensor) -> list[int]:
    given = match(truth, references)
    others = [index for index in range(len(truth)) if index not in given]
    if unmeasurable := [index for index in others if not measurable[index]]:
        warnings.warn(
            f"{len(unmeasurable)} images, such as {truth[unmeasurable[0]].subject}, are left out: "
            "their labels hide an outer eye corner, or have no extent",
            stacklevel=2,
        )
    if len(unmeasurable) == len(others):
        raise InputError("the truth holds nothing to score but references; label some of the targets too")
    return [index for index in others if measurable[index]]


def _points(faces: Sequence[Face | None], size: int) -> Tensor:
    """[n, size, 2], NaN where there is no prediction. A point that it calls hidden counts at its place."""
    _check_sizes([face for face in faces if face], size)
    missing = np.full((size, 2), np.nan)
    return torch.from_numpy(np.stack([face.placed_points() if face else missing for face in faces]))


def _check_sizes(faces: Sequence[Face], size: int) -> None:
    for face in faces:
        if face.landmarks.size != size:
            raise InputError(
                f"{face.source} has {face.landmarks.size} points on {face.subject}, not the truth's {size}; "
                "score one markup at a time"
            )


def _target(truth: Source, index: int, predictions: list[Face]) -> Target:
    """Where nothing names the person, each image or video counts as somebody else."""
    face = truth.faces[index]
    person = next((each.person for each in (face, *predictions) if each.person), str(face.subject))
    return Target(str(face.subject), face.frame, person, truth.views[index])
