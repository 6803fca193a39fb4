"""What the researcher's commands run and print. Each imports its own workflow."""

from omegaconf import DictConfig


def eval(config: DictConfig) -> None:
    from facegp.workflows.evaluation.job import evaluate

    print(f"{evaluate(config)}\nwrote {config.output}/summary.md")


def experiment(config: DictConfig) -> None:
    from facegp.workflows.experiments.runner import run_experiment

    print(f"{run_experiment(config)}\nwrote {config.output}/summary.md")
