"""Learning a prior. A training step measures one person; a validation step fits one who is held out."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import torch
from pytorch_lightning import LightningModule
from torch import Tensor
from torch.utils.data import DataLoader

from facegp.enrolment.modeller import Modeller
from facegp.errors import InputError
from facegp.fitting.fitter import Fitter
from facegp.models.calibration import FAILURE, Calibration
from facegp.models.descriptor import Descriptor
from facegp.prior import Prior
from facegp.regression.base import Regressor
from facegp.synthesis.poses import PoseRegression
from facegp.training.collection import Collection
from facegp.training.looks import Measurements, learn_looks, load_photos, measure, photographed
from facegp.training.shapes import shape_statistics, view_means
from facegp.training.trials import Trials, try_person

FEWEST_FOR_LOOKS, FEWEST_TO_HOLD_OUT = 3, 8  # people with photos
FEWEST_OF_EACH = 5  # right and wrong trials, for a calibration


@dataclass(frozen=True)
class Recipe:
    regressor: Callable[[], Regressor]
    frame: str
    descriptor: Descriptor
    shape_modes: int
    appearance_modes: int
    relit: float  # the share of photos that get made-up light
    held_out: float  # the share of people who calibrate the confidence; they are learnt from afterwards
    most_photos: int  # that appearance is learnt from, which bounds the memory
    relabel: bool
    description: dict[str, Any]  # the configuration of the regressor and the descriptor


class PriorTraining(LightningModule):
    """Everything has a closed form or an optimiser of its own, so one epoch leaves the result in `prior`."""

    def __init__(
        self, collection: Collection, recipe: Recipe, fitter: Fitter, modeller: Callable[[Prior], Modeller]
    ) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.collection, self.recipe, self.fitter, self.make_modeller = collection, recipe, fitter, modeller
        self.photos = _bounded(photographed(collection), recipe.most_photos)
        count = round(recipe.held_out * len(self.photos)) if len(self.photos) >= FEWEST_TO_HOLD_OUT else 0
        self.held_out = list(self.photos)[:count]
        self.measurements: list[Measurements] = []
        self.trials: list[Trials] = []
        self.metrics: dict[str, float] = {}

    def configure_optimizers(self) -> None:
        return None

    def train_dataloader(self) -> DataLoader:
        return DataLoader(list(self.photos) or [-1], batch_size=None)  # type: ignore[arg-type]

    def val_dataloader(self) -> DataLoader:
        return DataLoader(self.held_out, batch_size=None)  # type: ignore[arg-type]

    def on_train_start(self) -> None:
        self.fitter = self.fitter.to(self.device)
        self.prior = self.shapes_alone(without=[])

    @torch.no_grad()
    def training_step(self, person: int) -> None:
        if person in self.photos:
            photos, prior = load_photos(self.collection, self.photos[person]).to(self.device), self.prior
            tools = prior.shapes.displacements, prior.descriptor, self.fitter.inspector
            self.measurements.append(measure(photos, self.collection, *tools, self.recipe.relit))

    def on_validation_start(self) -> None:
        prior = self.with_looks(self.shapes_alone(without=self.held_out), without=self.held_out)
        self.modeller = self.make_modeller(replace(prior, relabel=False)).to(self.device)

    def validation_step(self, person: int) -> None:
        photos = load_photos(self.collection, self.photos[person]).to(self.device)
        with suppress(InputError):  # a reference that would be refused has no fits to judge
            self.trials.append(try_person(photos, self.collection, self.modeller, self.fitter))

    def on_train_end(self) -> None:
        self.prior = replace(self.with_looks(self.prior, without=[]), calibration=self._calibration())
        self.metrics |= {"people": len(self.prior.pairs.person.unique()), "views": len(self.prior.views)}
        for logger in self.loggers:
            logger.log_metrics(self.metrics)

    def shapes_alone(self, without: list[int]) -> Prior:
        """A prior that has seen no image, and nothing of these people."""
        collection, recipe, markup = self.collection, self.recipe, self.collection.markup
        kept = ~torch.isin(collection.rows.person, torch.tensor(without))
        rows, is_reference = (
            collection.rows[kept].to(self.device),
            collection.is_reference[kept].to(self.device),
        )
        pairs, views = rows[~is_reference], len(collection.views)
        with torch.enable_grad():
            regression = PoseRegression.learn(pairs, views, markup, recipe.regressor, recipe.frame)
        shapes = shape_statistics(rows, is_reference, regression, markup, recipe.shape_modes)
        angles = shapes.shape3d.fit(shapes.mean + shapes.displacements).angles
        return Prior(
            markup=markup,
            views=_named(collection.views, angles),
            pairs=pairs,
            regression=regression,
            shapes=shapes,
            descriptor=recipe.descriptor.over(shapes.mean),
            looks=[],
            anchor_offsets=shapes.mean.new_zeros(views, 5, 2),
            calibration=None,
            relabel=recipe.relabel,
            recipe=recipe.description,
        )

    def with_looks(self, prior: Prior, without: list[int]) -> Prior:
        kept = [each for each in self.measurements if int(each.person[0]) not in without]
        if sum(bool(each.informative.any()) for each in kept) < FEWEST_FOR_LOOKS:
            return prior
        measured, views = Measurements.cat(kept), len(prior.views)
        return replace(
            prior,
            descriptor=self.prior.descriptor,  # the layout that measured them
            looks=learn_looks(measured, views, self.recipe.appearance_modes),
            anchor_offsets=view_means(measured.anchor_offsets, measured.view, views),
        )

    def _calibration(self) -> Calibration | None:
        if not self.trials:
            return None
        trials = Trials.cat(self.trials)
        errors = trials.errors[:, self.collection.markup.inner].nanmean(1)
        right = errors < FAILURE
        self.metrics["held_out_nme"] = 100 * float(errors[trials.fair].clamp_max(0.1).nanmean())
        self.metrics["held_out_failed"] = 100 * float((~right[trials.fair]).float().mean())
        if min(right.sum(), (~right).sum()) < FEWEST_OF_EACH:
            return None
        return Calibration.learn(trials.evidence.summary, right, trials.evidence.surprise, trials.errors)


def _bounded(people: dict[int, list[int]], most: int) -> dict[int, list[int]]:
    """People with at least two photos, in a random order, until there are `most` photos."""
    names, chosen, total = [name for name in people if len(people[name]) > 1], {}, 0
    for index in torch.randperm(len(names)).tolist():
        if total < most:
            chosen[names[index]] = people[names[index]]
            total += len(people[names[index]])
    return chosen


def _named(views: list[str], angles: Tensor) -> list[str]:
    """A view that has no name is called after its number and its pose [V, 3]."""
    poses = [f"yaw{yaw:+d}_pitch{pitch:+d}" for yaw, pitch, _ in angles.round().long().tolist()]
    return [name or f"view{number}_{poses[number]}" for number, name in enumerate(views)]
