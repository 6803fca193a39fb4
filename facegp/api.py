"""The short way from files to an annotator. Further keys are those of `facegp fit`, as `key=value`."""

from collections.abc import Sequence
from pathlib import Path

import torch

from facegp.annotator import Annotator
from facegp.enrolment.references import Reference
from facegp.io.config import configure, path_of
from facegp.io.images import read_grey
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
from facegp.workflows.labelling import labelled_face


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
        labels = labelled_face(photo, path_of(landmarks), modeller).landmarks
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
