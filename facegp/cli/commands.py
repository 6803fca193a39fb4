"""What each command runs and prints. Each imports its own workflow, so none pays for another's."""

from omegaconf import DictConfig

from facegp.cli.looking import audit, demo, synth
from facegp.cli.research import eval, experiment
from facegp.errors import InputError
from facegp.io.config import path_of

__all__ = ["audit", "convert", "demo", "eval", "experiment", "fit", "synth", "train"]

STATUSES = ("ok", "review", "no_face", "error", "reference")


def fit(config: DictConfig) -> None:
    from facegp.workflows.annotate.job import annotate

    if statuses := annotate(config):
        print(", ".join(f"{statuses[status]} {status}" for status in STATUSES))
        wanted = {"landmarks.csv": True, "report.html": config.report, "suggestions": config.suggest}
        print("wrote " + ", ".join(f"{config.output}/{name}" for name in wanted if wanted[name]))


def train(config: DictConfig) -> None:
    from facegp.workflows.train import train

    print(", ".join(f"{name} {value:.3g}" for name, value in train(config).items()))
    print(f"wrote {config.output}")


def convert(config: DictConfig) -> None:
    from facegp.io.markups import load_markup
    from facegp.workflows.convert import convert

    source, output = path_of(config.input), path_of(config.output)
    if source is None or output is None:
        raise InputError("give both input=FILE and output=FILE")
    markup = load_markup(config.markup) if config.markup else None
    count = convert(source, output, config.format, config.input_format, path_of(config.images), markup)
    print(f"wrote {count} {'face' if count == 1 else 'faces'} to {output}")
