"""Stand-ins for the ingredients that no configuration key takes away."""

from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor

from facegp.enrolment.modeller import Modeller
from facegp.regression.base import Prediction, Regressor
from facegp.regression.scaling import Scaling
from facegp.training.views import FRONTAL
from facegp.workflows.experiments.folds import Database, Fold
from facegp.workflows.experiments.methods import Enrol, Pipeline


@dataclass(frozen=True)
class WithoutLooks(Pipeline):
    """The templates are the synthetic views as they are drawn, with no learnt gap to real ones."""

    def enrolment(self, modeller: Modeller, fold: Fold) -> Enrol:
        unlearnt = replace(modeller.other or modeller.prior, looks=[], calibration=None)
        return super().enrolment(replace(modeller, other=unlearnt), fold)


@dataclass(frozen=True)
class OneView(Pipeline):
    """All poses train a single view, whose modes must then span them."""

    def database(self, fold: Fold) -> Database:
        database = super().database(fold)
        anchored = {example.person for example in database.examples if example.view == FRONTAL}
        # The truly frontal rows come first, so that the others still pair with them.
        examples = sorted(database.examples, key=lambda example: example.view != FRONTAL)
        return replace(
            database, examples=[replace(e, view=FRONTAL) for e in examples if e.person in anchored]
        )


class MeanDisplacement(Regressor):
    """Everybody moves alike: what any regressor has to beat."""

    def __init__(self) -> None:
        super().__init__()
        self.scaling = Scaling()

    def fit(self, inputs: Tensor, targets: Tensor, observed: Tensor, people: Tensor) -> Self:
        self.scaling.fit(inputs, targets, observed, people)
        return self

    def forward(self, inputs: Tensor) -> Prediction:
        standard = self.scaling(inputs)
        return self.scaling.prediction(inputs, torch.zeros_like(standard), torch.ones_like(standard))
