"""From a configuration to the pipeline's parts."""

import warnings
from copy import deepcopy
from dataclasses import replace
from typing import Any

import torch
from omegaconf import DictConfig, OmegaConf

from facegp.annotator import Annotator
from facegp.enrolment.modeller import Modeller
from facegp.errors import InputError
from facegp.fitting.fitter import Fitter
from facegp.io.config import path_of
from facegp.io.expressions import load_expression, load_textures
from facegp.io.recipes import DESCRIPTOR_PARTS, build, build_descriptor
from facegp.io.saved import load_prior
from facegp.models.person import PersonModel
from facegp.prior import Prior
from facegp.synthesis.poses import PoseRegression


def choose_device(name: str) -> torch.device:
    """`auto` takes a CUDA device if there is one."""
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        probe = torch.ones(1, device=name)
        probe.item()
        return probe.device
    except (RuntimeError, AssertionError, NotImplementedError, ImportError):
        raise InputError(f"device={name} is not available here; use auto or cpu") from None


def precise(device: torch.device) -> torch.device:
    """Where priors and models are made. That takes double precision, which Apple's GPUs lack."""
    return torch.device("cpu") if device.type == "mps" else device


def make_annotator(config: DictConfig, model: PersonModel, fitter: Fitter, device: torch.device) -> Annotator:
    return Annotator(on_device(model, device), fitter, config.batch_size)


def on_device(model: PersonModel, device: torch.device) -> PersonModel:
    """It is moved as a copy, since it shares modules with its prior."""
    return model if model.anchors.device.type == device.type else deepcopy(model).to(device)


def chosen_recipe(config: DictConfig) -> dict[str, Any]:
    """The parts of a prior's recipe that the configuration sets."""
    chosen = {key: config[key] for key in ("regressor", *DESCRIPTOR_PARTS) if config.get(key) is not None}
    return {key: OmegaConf.to_container(value, resolve=True) for key, value in chosen.items()}


def make_fitter(config: DictConfig, device: torch.device) -> Fitter:
    return build(config.fitter).to(device)


def make_prior(config: DictConfig, device: torch.device) -> Prior:
    """The configured prior, with its regressors fitted again if the configuration names others."""
    chosen = chosen_recipe(config)
    prior = load_prior(path_of(config.prior), chosen).to(precise(device))
    regressor, frame = (
        chosen.get("regressor", prior.recipe["regressor"]),
        config.frame or prior.regression.frame,
    )
    if (regressor, frame) == (prior.recipe["regressor"], prior.regression.frame):
        return prior
    factory = build(regressor | {"_partial_": True})
    with torch.inference_mode(False), torch.enable_grad():
        regression = PoseRegression.learn(prior.pairs, len(prior.views), prior.markup, factory, frame)
    return replace(prior, regression=regression, recipe=prior.recipe | {"regressor": regressor})


def make_modeller(config: DictConfig, prior: Prior) -> Modeller:
    settings, device = config.modeller, prior.shapes.mean.device
    expressions: Any = OmegaConf.to_container(settings.expressions)
    modeller = Modeller(
        prior=prior,
        labeller=build(config.labeller),
        expressions=[load_expression(expression) for expression in expressions],
        parting=load_expression("open_mouth"),
        textures=load_textures(),
        expressiveness=settings.expressiveness,
        pooled=settings.pooled,
        own_3d=settings.own_3d,
        other=_redescribed(prior, chosen_recipe(config)),
    )
    return modeller.to(device)


def _redescribed(prior: Prior, chosen: dict[str, Any]) -> Prior | None:
    """The prior with the configured descriptor, if that is not its own."""
    recipe = prior.recipe | {part: chosen[part] for part in DESCRIPTOR_PARTS if part in chosen}
    if recipe == prior.recipe:
        return None
    if prior.looks:
        changed = " and ".join(part for part in DESCRIPTOR_PARTS if recipe[part] != prior.recipe[part])
        warnings.warn(
            f"the prior was trained with other {changed}, so this runs without its learnt appearance "
            "and its calibrated confidence",
            stacklevel=2,
        )
    descriptor = build_descriptor(recipe).over(prior.shapes.mean).eval()
    return replace(prior, descriptor=descriptor, looks=[], calibration=None, recipe=recipe)
