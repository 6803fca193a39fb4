"""Several runs' scores on the same images."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, Self

from facegp.workflows.evaluation.measures import Values

NO_VIEW = "other"


@dataclass(frozen=True)
class Target:
    """An image or a frame that is scored."""

    image: str
    frame: int
    person: str
    view: str


@dataclass(frozen=True)
class Run:
    name: str
    values: Values
    baseline: str | None = None  # the run that it is paired with
    remarks: dict[str, float] = field(default_factory=dict)  # further columns, by heading


@dataclass(frozen=True)
class Comparison:
    title: str
    targets: list[Target]
    runs: list[Run]
    shown: Sequence[str]  # the measures in the Markdown tables; the first one ranks the runs
    note: str = ""

    def baseline_of(self, run: Run) -> Run | None:
        return next((other for other in self.runs if other.name == run.baseline and other is not run), None)

    def by(self, key: Literal["view", "person"]) -> dict[str, Self]:
        """The comparison on each view's or each person's images."""
        groups: dict[str, list[int]] = {}
        for index, target in enumerate(self.targets):
            groups.setdefault(getattr(target, key) or NO_VIEW, []).append(index)
        return {name: self._on(indices) for name, indices in groups.items()}

    def _on(self, indices: list[int]) -> Self:
        runs = [
            replace(run, values={name: each[indices] for name, each in run.values.items()}, remarks={})
            for run in self.runs
        ]
        return replace(self, targets=[self.targets[index] for index in indices], runs=runs)
