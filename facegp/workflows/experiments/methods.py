"""What an experiment compares. A method predicts the landmarks of a fold's targets."""

import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import torch
from torch import Tensor

from facegp.annotator import Annotator
from facegp.enrolment.modeller import Modeller
from facegp.errors import InputError
from facegp.io.saved import BUNDLED_PRIOR
from facegp.models.person import PersonModel
from facegp.training.features import Schedule
from facegp.workflows.assembly import make_fitter, make_modeller
from facegp.workflows.experiments.folds import Database, Fold, Subject
from facegp.workflows.experiments.priors import Priors

Enrol = Callable[[Subject], PersonModel]


@dataclass(frozen=True)
class Outcome:
    """Of one subject. Times are the CPU's, over all threads, and leave decoding out."""

    points: Tensor  # [T, N, 2], for each target; NaN where there is no fit
    model_seconds: float = 0.0
    fit_seconds: float = 0.0


class Method(Protocol):
    def __call__(self, fold: Fold, priors: Priors) -> Iterator[Outcome]:
        """An outcome for each of the fold's subjects, in order."""


@dataclass(frozen=True)
class Pipeline:
    """facegp itself: `facegp train` with the keys `train`, then `facegp fit` with the keys `fit`."""

    train: Sequence[str] = ()
    fit: Sequence[str] = ()
    trained_on: str = "own"  # the database's other people; or `other`, or `bundled`
    untrained_views: Sequence[str] = ()  # whose rows training does not see
    features: str | None = None  # the name of features to learn through the fit first
    schedule: Schedule | None = None  # for that

    def __post_init__(self) -> None:
        if self.trained_on not in ("own", "other", "bundled"):
            raise InputError(f"trained_on={self.trained_on} is unknown; choose own, other or bundled")
        if (self.features is None) != (self.schedule is None):
            raise InputError("a method that learns features needs both features and schedule; give the other")

    def __call__(self, fold: Fold, priors: Priors) -> Iterator[Outcome]:
        config = priors.configure("fit", [f"prior={self.prior(fold, priors)}", *self.fit])
        prior = priors.opened(config)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "the prior was trained with other")  # which the method intends
            enrol = self.enrolment(make_modeller(config, prior), fold)
        fitter = make_fitter(config, prior.shapes.mean.device)
        for subject in fold.subjects:
            yield _annotated(subject, lambda who: Annotator(enrol(who), fitter, config.batch_size))

    def prior(self, fold: Fold, priors: Priors) -> Path:
        if self.trained_on == "bundled":
            return BUNDLED_PRIOR
        database = self.database(fold)
        if self.features and self.schedule:
            return priors.with_learnt_features(database, self.train, self.features, self.schedule)
        return priors.trained(database, self.train)

    def database(self, fold: Fold) -> Database:
        """What the prior is trained on."""
        database = fold.training if self.trained_on == "own" else fold.other
        assert database is not None
        return database.without(views=self.untrained_views)

    def enrolment(self, modeller: Modeller, fold: Fold) -> Enrol:
        """How a subject's model is made: here, from synthetic views of their reference."""
        return lambda subject: modeller([subject.reference])


@torch.no_grad()
def _annotated(subject: Subject, annotator_of: Callable[[Subject], Annotator]) -> Outcome:
    reference, photos = subject.reference, subject.photos
    start = time.process_time()
    try:
        annotator = annotator_of(subject)
    except InputError as error:
        warnings.warn(f"{error}; that person's targets count as failures", stacklevel=2)
        return Outcome(torch.full((len(photos), reference.landmarks.size, 2), torch.nan))
    annotator.model.descents  # noqa: B018  (they are made on first use, and belong to the model's time)
    enrolled = time.process_time()
    points = annotator.annotate(photos).points.cpu()
    return Outcome(points, enrolled - start, time.process_time() - enrolled)
