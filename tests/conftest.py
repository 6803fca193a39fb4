"""Fixtures that are slow to make and that no test changes."""

import pytest
import torch

from facegp.annotator import Annotator
from facegp.io.config import configure
from facegp.workflows.assembly import make_fitter, make_modeller, make_prior
from tests.people import shot, write_people

CPU = torch.device("cpu")


@pytest.fixture(scope="session")
def prior():
    """The bundled one."""
    return make_prior(configure("fit"), CPU)


@pytest.fixture(scope="session")
def modeller(prior):
    return make_modeller(configure("fit"), prior)


@pytest.fixture(scope="session")
def fitter():
    return make_fitter(configure("fit"), CPU)


@pytest.fixture(scope="session")
def annotator(modeller, fitter):
    """Of person 0 of `tests.people`, in ibug68."""
    with torch.no_grad():
        return Annotator(modeller([shot().reference]), fitter)


@pytest.fixture(scope="session")
def labelled_manifest(tmp_path_factory):
    """Eight people at four poses, all labelled in ibug68."""
    return write_people(tmp_path_factory.mktemp("people"))
