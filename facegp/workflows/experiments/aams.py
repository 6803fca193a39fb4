"""The pose paper's yardsticks (section 7.3): classical AAMs that are built from real, labelled photos."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor

from facegp.enrolment.modeller import Modeller, pooled
from facegp.enrolment.references import completed
from facegp.enrolment.views import Views
from facegp.geometry.landmarks import Landmarks
from facegp.geometry.pyramid import Pyramid
from facegp.geometry.similarity import Similarity
from facegp.io.datasets import Example
from facegp.models.chip import Chips
from facegp.models.nrsfm import reconstruct
from facegp.models.person import PersonModel
from facegp.prior import Prior
from facegp.synthesis.poses import aligned, alignment
from facegp.tensors import Batch
from facegp.workflows.experiments.folds import Fold, Subject, photo
from facegp.workflows.experiments.methods import Enrol, Pipeline

LEAST_NOISE = 0.01  # of a 3D model's points, in face-frame units: a few views can be explained exactly


@dataclass(frozen=True)
class GroundTruthAAM(Pipeline):
    """Built from all of the subject's labelled photos, the targets among them: a bound, not a rival."""

    keep: float = 0.99  # the share of the variance, or a number of modes

    def enrolment(self, modeller: Modeller, fold: Fold) -> Enrol:
        prior = modeller.other or modeller.prior

        def enrol(subject: Subject) -> PersonModel:
            views = RealViews.of([subject.frontal, *subject.targets], prior)
            model = views.model(prior, self.keep)
            if not modeller.own_3d:
                return model
            own = reconstruct(Landmarks.from_points(views.shapes), prior.markup)
            return replace(model, shape3d=replace(own, noise=own.noise.clamp_min(LEAST_NOISE)))

        return enrol


@dataclass(frozen=True)
class GenericAAM(Pipeline):
    """Built from the training people's photos and the subject's reference."""

    keep: float = 20  # a number of modes, or the share of the variance

    def enrolment(self, modeller: Modeller, fold: Fold) -> Enrol:
        prior = modeller.other or modeller.prior
        others = RealViews.of([example for example in fold.training.examples if example.image], prior)
        return lambda subject: RealViews.cat([others, RealViews.of([subject.frontal], prior)]).model(
            prior, self.keep
        )


@dataclass(frozen=True)
class RealViews(Batch):
    shapes: Tensor  # [n, N, 2], in the face frame
    jets: list[Tensor]  # for each level, [n, K, 3, D]

    @classmethod
    def of(cls, examples: Sequence[Example], prior: Prior) -> Self:
        return cls.cat([cls._of_one(example, prior) for example in examples])

    @classmethod
    def _of_one(cls, example: Example, prior: Prior) -> Self:
        mean, markup, descriptor = prior.shapes.mean, prior.markup, prior.descriptor
        labels, image = example.landmarks.to(mean), photo(example)[None].to(mean.device)
        points = completed(labels, alignment(labels, mean, markup).inverse()(mean))[None]
        chips = Chips.cut(Pyramid(image), image.new_zeros(1).long(), markup.anchor_points(points))
        shapes = aligned(points, mean, markup)
        frames = Similarity.between(shapes, chips.to_image.inverse()(points))
        return cls(
            shapes, [descriptor.jets(*at, shapes, frames) for at in enumerate(descriptor(chips.pixels))]
        )

    def model(self, prior: Prior, keep: float) -> PersonModel:
        no_expressions = [torch.empty_like(level[:0]) for level in self.jets]
        shape, appearance = pooled(Views(self.shapes, self.jets, no_expressions, None), keep)
        anchors = prior.markup.anchor_points(shape.means) + prior.anchor_offsets[:1]
        return replace(prior.typical, shape=shape, anchors=anchors, appearance=appearance)
