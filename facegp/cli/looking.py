"""The commands whose results are for looking at."""

from omegaconf import DictConfig


def demo(config: DictConfig) -> None:
    from facegp.workflows.demo import PICTURE, RESULTS, TAKES, demo

    statuses, error = demo(config)
    print(
        f"The {len(TAKES)} targets are made from one photo, a model-labelled, public-domain NASA portrait, "
        "so they are easier than real photos."
    )
    print(f"{statuses['ok']} of {len(TAKES)} ok, with a mean error of {error:.1f}% of the eye distance")
    print(f"look at {config.output}/{PICTURE}; the table and the report are in {config.output}/{RESULTS}")


def synth(config: DictConfig) -> None:
    from facegp.workflows.synth.job import SHEET, VIEWS, synthesise

    count = synthesise(config)
    print(f"wrote {count} labelled {'view' if count == 1 else 'views'} to {config.output}/{VIEWS}")
    print(f"look at {config.output}/{SHEET}")


def audit(config: DictConfig) -> None:
    from facegp.workflows.audit.job import PAGE, TABLE, audit

    print(", ".join(f"{count} {cause}" for cause, count in audit(config).items()))
    print(f"wrote {config.output}/{TABLE} and {config.output}/{PAGE}")
