"""Learning features through the unrolled fit: the loss is the error of the fitted landmarks.

The templates and the gap between synthetic and real views depend on the features. A person's own part of a
template is differentiated. What all people share is measured before each epoch on half of the people, and
the epoch's steps fit the other half, who are then as new to it as a user is.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import torch
from pytorch_lightning import LightningModule
from torch import Tensor, nn
from torch.utils.data import DataLoader

from facegp.enrolment.views import render_chips, rendered_frames
from facegp.fitting.fitter import Fitter
from facegp.fitting.solver import Fits
from facegp.geometry.similarity import Similarity
from facegp.models.appearance import Appearance
from facegp.models.descriptor import Descriptor
from facegp.models.shape import ShapeModel
from facegp.prior import Looks, Prior
from facegp.synthesis.poses import aligned
from facegp.tensors import Batch
from facegp.training import augmentation
from facegp.training.collection import Collection
from facegp.training.looks import Measurements, Photos, learn_looks, load_photos, photographed

START_ERROR = 0.03  # the deviation of a start's scale, roll and shift: about the detector's
MEASURED_AT_ONCE = 32


@dataclass(frozen=True)
class Pairs(Batch):
    """Real photos, each beside its person's reference drawn at the nearest of the prior's views."""

    real: Tensor  # [n, 1, S, S]
    points: Tensor  # [n, N, 2], its labels on the grid
    scored: Tensor  # [n, N], true for the visible points that are not on the outline
    synthetic: Tensor  # [n, 1, S, S]
    expected: Tensor  # [n, N, 2], the shape that it was drawn in, in the face frame
    view: Tensor  # [n]
    person: Tensor  # [n]
    informative: Tensor  # [n], false where the photo is the reference itself

    @classmethod
    @torch.no_grad()
    def of(cls, collection: Collection, prior: Prior) -> Self:
        """Of everybody with photos, and of their mirror images as if they were other people."""
        sides = []
        for examples in photographed(collection).values():
            if len(examples) == 1:
                continue
            photos = load_photos(collection, examples)
            sides += [photos[side] for side in torch.arange(len(photos.row)).split(len(examples))]
        return cls.cat([cls._of_person(photos, collection, prior) for photos in sides])

    @classmethod
    def _of_person(cls, photos: Photos, collection: Collection, prior: Prior) -> Self:
        markup, first = prior.markup, int(collection.is_reference[photos.row].nonzero()[0])
        frontal = aligned(photos.points[first], prior.shapes.mean, markup)
        means = prior.regression(frontal[None], markup)[0][0]
        view = torch.cdist(aligned(photos.points, frontal, markup).flatten(1), means.flatten(1)).argmin(1)
        drawn, which = view.unique(return_inverse=True)
        synthetic = render_chips(photos.chips[first], photos.points[first], means[drawn], markup)[which]
        scored = collection.rows.posed.visible[photos.row].clone()
        scored[:, markup.outline] = False
        person, informative = collection.rows.person[photos.row], torch.arange(len(view)) != first
        return cls(photos.chips, photos.points, scored, synthetic, means[view], view, person, informative)


@dataclass(frozen=True)
class Schedule:
    epochs: int
    steps: int  # in an epoch
    batch: int  # photos
    learning_rate: float
    measured: int  # photos that the shared appearance is measured on
    relit: float  # the share of photos that get made-up light
    seed: int = 0


class FeatureTraining(LightningModule):
    """Trains `features` in the place of the prior's own. The prior gives the shapes and the samplers."""

    def __init__(
        self, features: nn.Module, prior: Prior, pairs: Pairs, fitter: Fitter, schedule: Schedule
    ) -> None:
        super().__init__()
        self.descriptor = Descriptor(features, prior.descriptor.normaliser, prior.descriptor.samplers)
        self.prior, self.pairs, self.fitter, self.schedule = prior, pairs, fitter, schedule
        self.looks: list[Looks] = []

    def configure_optimizers(self) -> tuple[list, list]:
        optimiser = torch.optim.Adam(self.descriptor.features.parameters(), self.schedule.learning_rate)
        return [optimiser], [torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, self.schedule.epochs)]

    def train_dataloader(self) -> DataLoader:
        """Only the steps' numbers: each step draws its own photos."""
        steps: Any = range(self.schedule.steps)
        return DataLoader(steps, batch_size=None, generator=torch.Generator())  # spares the epoch's seed

    def on_train_start(self) -> None:
        self.prior = self.prior.to(self.device)

    def on_train_epoch_start(self) -> None:
        # A seed for each epoch lets a resumed run go on exactly as an unbroken one would.
        torch.manual_seed(self.schedule.seed * 2**16 + self.current_epoch)
        people = self.pairs.person.unique()
        measured = torch.isin(self.pairs.person, _some(people, len(people) // 2))
        self.looks = self.measure_looks(_some(measured.nonzero()[:, 0], self.schedule.measured))
        self.fitted = (self.pairs.informative & ~measured).nonzero()[:, 0]

    def training_step(self, _step: int) -> Tensor:
        chosen = _some(self.fitted, self.schedule.batch)
        loss = self.errors(self._relit(self.pairs[chosen])).mean()
        self.log("nme", loss, on_step=False, on_epoch=True, batch_size=len(chosen))
        return loss

    @torch.no_grad()
    def measure_looks(self, chosen: Tensor) -> list[Looks]:
        """On the pairs numbered `chosen` [m]."""
        measured = [self._measure(self._relit(self.pairs[some])) for some in chosen.split(MEASURED_AT_ONCE)]
        modes = self.prior.looks[0].gap.modes.shape[1]
        return learn_looks(Measurements.cat(measured), len(self.prior.views), modes)

    def errors(self, pairs: Pairs) -> Tensor:
        """Each photo's mean inner error [n] after a fit, in percent of the eye distance."""
        prior, appearance = self.prior, []
        # One model serves the whole batch: each photo has a view of its own in it.
        for looks, jets in zip(self.looks, self._synthetic_jets(pairs), strict=True):
            particular = looks.share[pairs.view][..., None, None] * (jets - looks.synthetic[pairs.view])
            trust = prior.trust(jets.shape[1])[pairs.view]
            appearance.append(Appearance(looks.real[pairs.view] + particular, looks.gap, trust))
        shape = ShapeModel(pairs.expected, prior.shapes.departures[pairs.view])
        model = replace(prior.typical, shape=shape, descriptor=self.descriptor, appearance=appearance)

        terms = list(self.fitter.terms.values())
        fits = self.fitter.search(model, self.descriptor(pairs.real), _starts(pairs, shape), terms)[:, 0]
        distances = (fits.frame(shape(fits.view, fits.weights)[0]) - pairs.points).norm(dim=-1)
        mean = (distances * pairs.scored).sum(1) / pairs.scored.sum(1).clamp_min(1)
        return 100 * mean / prior.markup.eye_distance(pairs.points)

    def _measure(self, pairs: Pairs) -> Measurements:
        shapes = aligned(pairs.points, pairs.expected, self.prior.markup)
        return Measurements(
            view=pairs.view,
            person=pairs.person,
            informative=pairs.informative,
            real=self._jets(pairs.real, shapes, Similarity.between(shapes, pairs.points)),
            synthetic=self._synthetic_jets(pairs),
            anchor_offsets=shapes.new_zeros(len(shapes), 5, 2),
        )

    def _synthetic_jets(self, pairs: Pairs) -> list[Tensor]:
        return self._jets(pairs.synthetic, pairs.expected, rendered_frames(pairs.expected))

    def _jets(self, chips: Tensor, shapes: Tensor, frames: Similarity) -> list[Tensor]:
        return [self.descriptor.jets(*level, shapes, frames) for level in enumerate(self.descriptor(chips))]

    def _relit(self, pairs: Pairs) -> Pairs:
        chosen = augmentation.chance(self.schedule.relit, len(pairs.view))
        return replace(pairs, real=pairs.real.lerp(augmentation.relight(pairs.real), chosen)).to(self.device)


def _some(numbers: Tensor, most: int) -> Tensor:
    return numbers[torch.randperm(len(numbers))[:most]]


def _starts(pairs: Pairs, shape: ShapeModel) -> Fits:
    """One for each photo: its expected shape, laid a little beside the labels."""
    count, like = len(pairs.view), pairs.points
    gain, shift = START_ERROR * torch.randn(2, count, 2).to(like)
    frame = Similarity(gain + like.new_tensor([1, 0]), shift).then(Similarity.between(pairs.expected, like))
    view = torch.arange(count, device=like.device)
    return Fits(view, like.new_zeros(count, shape.modes.shape[-1]), frame, like.new_zeros(count))[:, None]
