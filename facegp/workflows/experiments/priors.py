"""The priors that an experiment's methods share. Each is trained once, and kept as a file."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from omegaconf import DictConfig, OmegaConf

import facegp
from facegp.io.config import configure
from facegp.io.saved import save_file
from facegp.prior import Prior
from facegp.training.features import Schedule
from facegp.workflows.annotate.plan import digest
from facegp.workflows.assembly import choose_device, chosen_recipe, make_prior
from facegp.workflows.experiments.folds import Database
from facegp.workflows.experiments.learnt_features import learn_features, trained_features
from facegp.workflows.train import learn_prior


class Priors:
    def __init__(self, folder: Path, device: str) -> None:
        self.folder, self.device = folder, device
        self._opened: dict[bytes, Prior] = {}

    def configure(self, command: str, overrides: Sequence[str]) -> DictConfig:
        return configure(command, [f"device={self.device}", *overrides])

    def trained(self, database: Database, overrides: Sequence[str]) -> Path:
        """The prior that `facegp train` makes of a database, with these keys."""
        config = self.configure("train", [*database.settings, *overrides])
        path = self._path(database, config)
        if not path.exists():
            save_file(learn_prior(config, database.examples, database.markup)[0], path)
        return path

    def with_learnt_features(
        self, database: Database, overrides: Sequence[str], features: str, schedule: Schedule
    ) -> Path:
        """The same, after the features of that name have been trained through the fit."""
        config = self.configure("train", [*database.settings, *overrides, f"features={features}"])
        path = self._path(database, config, f"-{features}", schedule)
        if not path.exists():
            fixed, untrained = self.trained(database, overrides), chosen_recipe(config)["features"]
            checkpoint = learn_features(config, database, fixed, schedule, path.with_suffix(""))
            config.features = trained_features(untrained, checkpoint)
            prior = learn_prior(config, database.examples, database.markup)[0]
            # The prior holds the weights itself, so its recipe need only say how to make the module.
            save_file(replace(prior, recipe=prior.recipe | {"features": untrained}), path)
        return path

    def opened(self, config: DictConfig) -> Prior:
        """The prior of a `fit` configuration. Methods that name the same regressor share its training."""
        key = digest(config.prior, chosen_recipe(config), config.frame)
        if key not in self._opened:
            self._opened[key] = make_prior(config, choose_device(config.device))
        return self._opened[key]

    def close(self) -> None:
        self._opened.clear()

    def _path(self, database: Database, config: DictConfig, label: str = "", *more: object) -> Path:
        """Named after its data and its configuration, so that another experiment can find it."""
        rows = [
            (e.person, e.image, e.view, e.take, e.landmarks.with_nan().tolist()) for e in database.examples
        ]
        key = digest(facegp.__version__, OmegaConf.to_yaml(config), database.markup, rows, *more).hex()[:12]
        return self.folder / f"{database.name}{label}-{key}.safetensors"
