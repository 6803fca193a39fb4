"""Labelled people to a prior file."""

import logging
import warnings
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from omegaconf import DictConfig, OmegaConf
from pytorch_lightning import Trainer, seed_everything
from pytorch_lightning.callbacks import TQDMProgressBar
from pytorch_lightning.loggers import CSVLogger, Logger

from facegp.errors import InputError
from facegp.geometry.markup import Markup
from facegp.io.config import path_of
from facegp.io.datasets import Example
from facegp.io.markups import known_markups, load_markup
from facegp.io.recipes import build, build_descriptor
from facegp.io.saved import check_replaceable, save_file
from facegp.prior import Prior
from facegp.training.collection import collect
from facegp.training.prior import PriorTraining, Recipe
from facegp.workflows.assembly import choose_device, chosen_recipe, make_fitter, make_modeller, precise


def train(config: DictConfig) -> dict[str, float]:
    """Write the prior, and beside it a folder with the configuration and the metrics, which are returned."""
    output = Path(config.output).expanduser()
    check_replaceable(output)
    examples = read_examples(config)
    if not config.markup:
        raise _markup_needed(examples[0].landmarks.size)
    markup = load_markup(config.markup)
    logger = CSVLogger(output.parent, f"{output.stem}_logs")
    prior, metrics = learn_prior(config, examples, markup, logger)
    save_file(prior, output)
    OmegaConf.save(config, Path(logger.log_dir) / "config.yaml", resolve=True)
    return metrics


def read_examples(config: DictConfig) -> list[Example]:
    settings = OmegaConf.to_container(config.data, resolve=True)
    assert isinstance(settings, dict)
    paths = {key: path_of(settings[key]) for key in ("path", "root") if key in settings}
    if None in paths.values() or Path("???") in paths.values():
        raise InputError(
            "there is nothing to train on; give manifest=FILE, or data=imm|muct|ict data.root=DIR"
        )
    return build({key: settings[key] for key in settings if key not in paths} | {"_partial_": True})(**paths)


def learn_prior(
    config: DictConfig, examples: Sequence[Example], markup: Markup, logger: Logger | None = None
) -> tuple[Prior, dict[str, float]]:
    """A prior and its metrics, by the `train` configuration. Without a logger it runs silently."""
    logging.getLogger("pytorch_lightning").setLevel(logging.WARNING)
    seed_everything(config.seed, verbose=False)
    device, description = precise(choose_device(config.device)), chosen_recipe(config)
    recipe = Recipe(
        regressor=build(description["regressor"] | {"_partial_": True}),
        frame=config.frame,
        descriptor=build_descriptor(description).eval(),
        shape_modes=config.shape_modes,
        appearance_modes=config.appearance_modes,
        relit=config.relit,
        held_out=config.held_out,
        most_photos=config.most_photos,
        relabel=config.relabel,
        description=description,
    )
    collection = collect(examples, markup, config.clusters)
    if left_out := sorted({e.person for e in examples} - {e.person for e in collection.examples}):
        warnings.warn(
            f"{len(left_out)} people, such as {left_out[0]}, have no frontal row and are left out",
            stacklevel=2,
        )
    training = PriorTraining(collection, recipe, make_fitter(config, device), partial(make_modeller, config))
    trainer = Trainer(
        accelerator=device.type,
        devices=[device.index or 0] if device.type == "cuda" else 1,
        max_epochs=1,
        limit_val_batches=len(training.held_out),
        num_sanity_val_steps=0,
        logger=logger or False,
        callbacks=[TQDMProgressBar()] if logger else [],
        enable_progress_bar=logger is not None,
        enable_checkpointing=False,
        enable_model_summary=False,
    )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="pytorch_lightning")  # advice about workers and optimisers
        trainer.fit(training)
    return training.prior, training.metrics


def _markup_needed(size: int) -> InputError:
    """Training needs the anchors and mirror pairs, and a count alone cannot say whose they are."""
    fitting = [name for name in known_markups() if load_markup(name).size == size]
    hint = f"markup={fitting[0]} if they follow it, or " if fitting else "markup="
    return InputError(
        f"training must know what the {size} points mean; give {hint}a YAML file that describes them"
    )
