"""`facegp experiment`: run each method of an experiment's YAML file on every fold, and compare them."""

from dataclasses import dataclass, field
from typing import Any

import torch
from omegaconf import DictConfig, OmegaConf
from tqdm import tqdm

from facegp.errors import InputError
from facegp.geometry.landmarks import Landmarks
from facegp.io.config import CONF, choices_of, configure, path_of
from facegp.io.datasets import Example
from facegp.io.markups import load_markup
from facegp.io.recipes import build
from facegp.workflows.evaluation.comparison import Comparison, Run, Target
from facegp.workflows.evaluation.measures import MEASURES, can_be_scored, measure_images
from facegp.workflows.evaluation.report import Report
from facegp.workflows.experiments.folds import Database, split
from facegp.workflows.experiments.methods import Method, Outcome
from facegp.workflows.experiments.priors import Priors
from facegp.workflows.train import read_examples

DEFAULT_METHOD = "facegp.workflows.experiments.methods.Pipeline"


@dataclass
class Entrant:
    """A method, what the experiment says about it, and what it has predicted so far."""

    method: Method
    baseline: str | None
    published: dict[str, float]  # the papers' own figures, by heading
    outcomes: list[Outcome] = field(default_factory=list)

    def times(self) -> dict[str, float]:
        """CPU milliseconds. They are medians over people, which a busy machine disturbs least."""
        each = torch.tensor([[o.model_seconds, o.fit_seconds / len(o.points)] for o in self.outcomes])
        model, fit = (1000 * each.median(0).values).tolist()
        return {"Model, CPU ms": round(model), "Fit, CPU ms": round(fit, 1)}


def run_experiment(config: DictConfig) -> str:
    """Write the report, and return its summary in Markdown."""
    experiment = _experiment(config)
    database, other = _database(config), _other_database(config.other)
    only = [config.only] if isinstance(config.only, str) else list(config.only or ())
    entrants = choose_entrants(experiment, only, other is not None)
    report = Report(path_of(config.output))
    priors = Priors(path_of(config.priors) or report.folder / "priors", config.device)

    tested: list[Example] = []
    views = experiment.get("views"), experiment.get("not_views", ())
    with tqdm(total=config.folds * len(entrants), disable=None, leave=False) as progress:
        for fold in split(database, other, config.folds, config.people, *views):
            tested += [target for subject in fold.subjects for target in subject.targets]
            for name, entrant in entrants.items():
                progress.set_description(name)
                entrant.outcomes += entrant.method(fold, priors)
                progress.update()
            priors.close()

    truth = Landmarks.stack([example.landmarks for example in tested])
    kept = can_be_scored(truth, database.markup)
    targets = [
        Target(str(e.image), 0, e.person, e.view) for e, keep in zip(tested, kept, strict=True) if keep
    ]
    runs = []
    for name, entrant in entrants.items():
        points = torch.cat([outcome.points for outcome in entrant.outcomes])
        remarks = entrant.published | (entrant.times() if experiment.get("timed") else {})
        runs.append(
            Run(name, measure_images(points[kept], truth[kept], database.markup), entrant.baseline, remarks)
        )
    title = f"{experiment['title']} ({database.name})"
    return report.write(
        Comparison(title, targets, runs, experiment["measures"], experiment.get("note", "")), config
    )


def _experiment(config: DictConfig) -> dict[str, Any]:
    if config.get("experiment") is None:
        raise InputError(f"there is nothing to run; give experiment={'|'.join(choices_of('experiment'))}")
    experiment: Any = OmegaConf.to_container(config.experiment, resolve=True)
    if missing := [key for key in ("title", "measures", "methods") if not experiment.get(key)]:
        raise InputError(
            f"the experiment has no {missing[0]}; follow {CONF / 'experiment' / 'ablation.yaml'}"
        )
    if unknown := [name for name in experiment["measures"] if name not in MEASURES]:
        raise InputError(f"there is no measure {unknown[0]}; choose from {', '.join(MEASURES)}")
    return experiment


def choose_entrants(experiment: dict[str, Any], only: list[str], has_other: bool) -> dict[str, Entrant]:
    """The chosen methods. Unless one names its own baseline, it is paired with the first."""
    methods = {name: dict(settings or {}) for name, settings in experiment["methods"].items()}
    if unknown := [name for name in only if name not in methods]:
        raise InputError(f"the experiment has no method {unknown[0]}; choose from {', '.join(methods)}")
    possible = [name for name in methods if has_other or methods[name].get("trained_on") != "other"]
    needed = only or (list(methods) if experiment.get("needs_other") else [])
    if impossible := [name for name in needed if name not in possible]:
        raise InputError(f"{impossible[0]} trains on a second database; give other.data=NAME other.path=PATH")

    entrants, names = {}, only or possible
    for name in names:
        settings = {"_target_": experiment.get("method", DEFAULT_METHOD)} | methods[name]
        baseline, published = settings.pop("baseline", names[0]), settings.pop("published", {})
        entrants[name] = Entrant(build(settings), baseline, published)
    return entrants


def _database(config: DictConfig, settings: tuple[str, ...] = (), markup_key: str = "markup") -> Database:
    examples, name = read_examples(config), config.data._target_.rpartition(".")[2].removeprefix("from_")
    if not config.markup:
        raise InputError(
            f"an experiment must know what the points mean; give {markup_key}=NAME or a YAML file"
        )
    markup = load_markup(config.markup)
    markup.check_size(examples[0].landmarks.size, name, f"give the right {markup_key}=")
    return Database(name, examples, markup, settings)


def _other_database(other: DictConfig) -> Database | None:
    if other.data is None and other.path is None:
        return None
    if other.data is None or other.path is None:
        raise InputError("a second database needs both other.data=imm|muct|manifest and other.path=PATH")
    overrides = [
        f"data={other.data}",
        f"{'manifest' if other.data == 'manifest' else 'data.root'}={other.path}",
    ]
    overrides += [f"markup={other.markup}"] if other.markup else []
    return _database(configure("experiment", overrides), tuple(other.train), "other.markup")
