"""Priors and people's models on disk."""

import json
import re
from pathlib import Path

import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file
from safetensors.torch import save_file as save_tensors

from facegp.enrolment.references import Reference
from facegp.errors import InputError
from facegp.geometry.landmarks import Landmarks
from facegp.io.recipes import untrusted
from facegp.io.saved import BUNDLED_PRIOR, load_model, load_prior, save_file
from tests.people import shot


def header_of(path):
    with safe_open(path, "pt") as file:
        return json.loads(file.metadata()["facegp"])


def altered(folder, version=None, **recipe):
    header = header_of(BUNDLED_PRIOR)
    header["version"] = version or header["version"]
    header["content"]["recipe"] |= recipe
    save_tensors(load_file(BUNDLED_PRIOR), folder / "altered.safetensors", {"facegp": json.dumps(header)})
    return folder / "altered.safetensors"


def test_a_prior_round_trips_exactly(prior, tmp_path):
    save_file(prior, first := tmp_path / "first.safetensors")
    save_file(load_prior(first), second := tmp_path / "second.safetensors")
    assert header_of(second) == header_of(first)
    exactly = {"rtol": 0, "atol": 0, "equal_nan": True, "check_dtype": False}
    torch.testing.assert_close(load_file(second), load_file(BUNDLED_PRIOR), **exactly)


def test_a_newer_format_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"altered\.safetensors .* format 99.*upgrade facegp"):
        load_prior(altered(tmp_path, version=99))


def test_a_prior_is_not_taken_for_a_model():
    with pytest.raises(InputError, match="is a prior, not a person's model"):
        load_model(BUNDLED_PRIOR)


def test_other_tensors_are_not_taken_for_a_prior(tmp_path):
    save_tensors({"weight": torch.ones(1)}, tmp_path / "other.safetensors")
    with pytest.raises(InputError, match="not a facegp prior"):
        load_prior(tmp_path / "other.safetensors")


def test_a_recipe_that_names_an_outside_callable_is_refused_unrun(tmp_path):
    path = altered(tmp_path, normaliser={"_target_": "os.mkdir", "_args_": [str(tmp_path / "made")]})
    with pytest.raises(InputError, match=r"made with os\.mkdir"):
        load_prior(path)
    assert not (tmp_path / "made").exists()


def test_an_outside_class_is_built_if_the_user_names_it_too(tmp_path):
    outside = {"_target_": "torch.nn.Tanh"}
    prior = load_prior(altered(tmp_path, normaliser=outside), {"normaliser": outside})
    assert any(isinstance(module, torch.nn.Tanh) for module in prior.descriptor.modules())


@pytest.mark.parametrize(
    "recipe",
    [
        {"_target_": "torch.nn.Identity", "nested": [{"_target_": "builtins.print"}]},
        {"_target_": "facegp.models.descriptor.nn.Linear"},
        {"_target_": "facegp.models.descriptor.read"},
        {"_target_": "torch.nn.Identity", "value": "${oc.env:HOME}"},
    ],
)
def test_nesting_imported_names_and_interpolations_are_no_way_round(recipe):
    assert untrusted(recipe)


def test_a_recipe_that_cannot_be_built_blames_the_file(tmp_path):
    with pytest.raises(InputError, match=r"altered\.safetensors cannot be rebuilt"):
        load_prior(altered(tmp_path, features={"_target_": "facegp.models.descriptor.Descriptor"}))


def test_the_tensors_names_are_still_those_of_format_1(prior, modeller, tmp_path):
    """If this fails, files that users have saved no longer open: raise `VERSION` and write a migration."""
    model = modeller([Reference(shot().image, Landmarks.from_points(shot().points[9:]))])
    names = set()
    for kind, content in (("prior", prior), ("model", model)):
        save_file(content, tmp_path / kind)
        with safe_open(tmp_path / kind, "pt") as file:
            names |= {f"{kind} " + re.sub(r"\.\d+", ".#", name) for name in file.keys()}  # noqa: SIM118
    assert names == set(Path(__file__).with_name("format1.txt").read_text().splitlines())
