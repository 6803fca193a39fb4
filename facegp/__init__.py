"""Landmarks on all of a person's photos and video, from one labelled frontal photo."""

from importlib import import_module
from typing import Any

__version__ = "0.2.0"

# Imported on first use, so that `facegp --help` does not wait for torch.
_HOMES = {
    "enrol": "facegp.api",
    "load_annotator": "facegp.api",
    "Annotator": "facegp.annotator",
    "annotate_people": "facegp.annotator",
    "Annotations": "facegp.fitting.annotations",
    "InputError": "facegp.errors",
    "Landmarks": "facegp.geometry.landmarks",
    "PersonModel": "facegp.models.person",
    "Prior": "facegp.prior",
    "Reference": "facegp.enrolment.references",
    "read_image": "facegp.io.images",
    "load_prior": "facegp.io.saved",
    "save_file": "facegp.io.saved",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'facegp' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
