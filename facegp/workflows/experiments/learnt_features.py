"""Running the training of features, with a checkpoint after each epoch from which it resumes."""

import logging
import pickle
import warnings
from pathlib import Path
from typing import Any

import torch
from omegaconf import DictConfig
from pytorch_lightning import Trainer, seed_everything
from pytorch_lightning.callbacks import ModelCheckpoint
from pytorch_lightning.loggers import CSVLogger
from pytorch_lightning.plugins.io import TorchCheckpointIO
from torch import nn

from facegp.errors import InputError
from facegp.io.config import literal
from facegp.io.recipes import build
from facegp.io.saved import load_prior
from facegp.training.collection import collect
from facegp.training.features import FeatureTraining, Pairs, Schedule
from facegp.workflows.assembly import choose_device, chosen_recipe, make_fitter
from facegp.workflows.experiments.folds import Database

WEIGHTS = "descriptor.features."  # where they are in a checkpoint


class WeightsOnly(TorchCheckpointIO):
    """Reads tensors and plain values, and unpickles nothing else."""

    def load_checkpoint(self, path: Any, *_: Any, **__: Any) -> dict[str, Any]:
        try:
            return torch.load(path, "cpu", weights_only=True)
        except (pickle.UnpicklingError, RuntimeError, OSError, EOFError):
            raise InputError(
                f"{path} is damaged or not a facegp checkpoint; delete it to train afresh"
            ) from None


def learn_features(
    config: DictConfig, database: Database, fixed: Path, schedule: Schedule, folder: Path
) -> Path:
    """Train the features of a `train` configuration beside the prior `fixed`, and return the checkpoint."""
    logging.getLogger("pytorch_lightning").setLevel(logging.WARNING)
    seed_everything(schedule.seed, verbose=False)
    prior, device = load_prior(fixed, chosen_recipe(config)), choose_device(config.device)
    if not prior.looks:
        raise InputError(f"{database.name} has too few people with photos to learn features from; add more")
    pairs = Pairs.of(collect(database.examples, database.markup), prior)
    training = FeatureTraining(build(config.features), prior, pairs, make_fitter(config, device), schedule)
    checkpoint = folder / "last.ckpt"
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="pytorch_lightning")  # advice about workers and logging
        trainer = Trainer(
            accelerator=device.type,
            devices=[device.index or 0] if device.type == "cuda" else 1,
            max_epochs=schedule.epochs,
            gradient_clip_val=1.0,  # a fit that runs away has a huge gradient
            callbacks=[ModelCheckpoint(folder, checkpoint.stem, enable_version_counter=False)],
            plugins=[WeightsOnly()],
            logger=CSVLogger(folder, ""),
            enable_progress_bar=False,
            enable_model_summary=False,
        )
        trainer.fit(training, ckpt_path=checkpoint if checkpoint.exists() else None)
    return checkpoint


def trained_features(untrained: dict[str, Any], checkpoint: Path) -> dict[str, Any]:
    """The configuration of the features `untrained`, with the weights of a checkpoint."""
    return {
        "_target_": f"{__name__}.restore",
        "_recursive_": False,
        "features": untrained,
        "checkpoint": literal(str(checkpoint)),
    }


def restore(features: dict[str, Any], checkpoint: str) -> nn.Module:
    with torch.random.fork_rng(devices=[]):  # so that the prior draws what one with fixed features does
        module = build(features)
    state = WeightsOnly().load_checkpoint(checkpoint)["state_dict"]
    module.load_state_dict({k.removeprefix(WEIGHTS): v for k, v in state.items() if k.startswith(WEIGHTS)})
    return module.requires_grad_(False)
