"""The short way from files to an annotator. Further keys are those of `facegp fit`, as `key=value`."""

from collections.abc import Sequence
from pathlib import Path

import torch

from facegp.annotator import Annotator
from facegp.enrolment.automatic import choose_reference
from facegp.enrolment.references import Reference
from facegp.geometry.landmarks import Landmarks
from facegp.io.config import configure
from facegp.io.images import read_grey
from facegp.io.labels import labels_beside, read_landmarks
from facegp.io.labels.reading import has_labels_beside
from facegp.io.markups import load_markup
from facegp.io.saved import load_model
from facegp.workflows.assembly import (
    choose_device,
    chosen_recipe,
    make_annotator,
    make_fitter,
    make_modeller,
    make_prior,
)


def enrol(
    reference: str | Path, landmarks: str | Path | None = None, overrides: Sequence[str] = ()
) -> Annotator:
    """The annotator of the person in a frontal photo.

    `landmarks` defaults to the label file beside it. With none there, facegp labels the photo itself.
    """
    config, photo = configure("fit", overrides), Path(reference).expanduser()
    device, image = choose_device(config.device), read_grey(photo)
    modeller = make_modeller(config, make_prior(config, device))
    with torch.no_grad():
        if landmarks or has_labels_beside(photo):
            labels = read_landmarks(Path(landmarks or labels_beside(photo)).expanduser(), photo).landmarks
        else:
            labels = Landmarks.from_points(
                choose_reference([image], modeller.prior, modeller.labeller, str(photo))[1]
            )
        model = modeller(
            [Reference(image, labels, load_markup(config.markup) if config.markup else None, str(photo))]
        )
    return make_annotator(config, model, make_fitter(config, device), device)


def load_annotator(model: str | Path, overrides: Sequence[str] = ()) -> Annotator:
    """The annotator of a saved person's model."""
    config = configure("fit", overrides)
    device = choose_device(config.device)
    person = load_model(Path(model).expanduser(), chosen_recipe(config))
    return make_annotator(config, person, make_fitter(config, device), device)
