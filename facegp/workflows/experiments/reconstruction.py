"""The pose paper's section 5: how near a regressor alone comes to a person's shape at another pose."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch

from facegp.enrolment.references import completed
from facegp.geometry.similarity import align
from facegp.io.recipes import build
from facegp.synthesis.poses import PoseRegression, alignment
from facegp.training.collection import collect
from facegp.workflows.assembly import chosen_recipe
from facegp.workflows.experiments.folds import Fold
from facegp.workflows.experiments.methods import Outcome
from facegp.workflows.experiments.priors import Priors


@dataclass(frozen=True)
class Reconstruction:
    """The regressor that `facegp train` would make with the keys `train`.

    It sees no image, so its shape is laid over the target's labels by the best similarity.
    """

    train: Sequence[str] = ()

    def __call__(self, fold: Fold, priors: Priors) -> Iterator[Outcome]:
        config, markup = priors.configure("train", self.train), fold.training.markup
        collection = collect(fold.training.examples, markup)
        views = {name: index for index, name in enumerate(collection.views)}
        tested = [views.get(target.view, -1) for subject in fold.subjects for target in subject.targets]
        pairs = collection.rows[
            ~collection.is_reference & torch.isin(collection.rows.view, torch.tensor(tested))
        ]
        regressor = build(chosen_recipe(config)["regressor"] | {"_partial_": True})
        regression = PoseRegression.learn(pairs, len(views), markup, regressor, config.frame)

        mean = collection.rows.frontal[collection.is_reference].mean(0)
        for subject in fold.subjects:
            labels = subject.frontal.landmarks.to(mean)
            to_mean = alignment(labels, mean, markup)
            shapes = regression(to_mean(completed(labels, to_mean.inverse()(mean)))[None], markup)[0][0]
            points = torch.full((len(subject.targets), markup.size, 2), torch.nan)
            for index, target in enumerate(subject.targets):
                if target.view in views:  # a view that no training person shows is a failure
                    truth = target.landmarks.to(mean)
                    points[index] = align(shapes[views[target.view]], truth.points, truth.visible)
            yield Outcome(points)
