"""Cumulative error curves: the share of images whose error is at most each value."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from facegp.workflows.evaluation.comparison import Comparison
from facegp.workflows.evaluation.measures import FAILED_NME, MEASURES, PAPER_FAILURE

PANEL = (3.4, 2.7)  # inches
COLUMNS = 3
STYLES = ("-", "--", ":")  # for when the ten colours run out


def plot_cumulative(panels: Mapping[str, Comparison], measure: str, path: Path) -> None:
    """A panel for each comparison, with a curve for each run. Failures keep a curve below 100%."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    columns = min(COLUMNS, len(panels))
    rows, limit = -(-len(panels) // columns), PAPER_FAILURE if measure.startswith("paper") else FAILED_NME
    errors = np.linspace(0, limit, 200)
    with rc_context({"text.parse_math": False, "font.size": 8}):  # a name may hold dollar signs
        figure = Figure((PANEL[0] * columns, PANEL[1] * rows), layout="constrained")
        for place, (title, comparison) in enumerate(panels.items(), 1):
            axes = figure.add_subplot(rows, columns, place, xlim=(0, limit), ylim=(0, 101))
            axes.set(title=title, xlabel=MEASURES[measure].heading, ylabel="Images, %")
            axes.grid(alpha=0.3)
            for index, run in enumerate(comparison.runs):
                within = np.searchsorted(np.sort(run.values[measure]), errors, "right")  # NaN sorts last
                axes.plot(errors, 100 * within / len(comparison.targets), STYLES[index // 10 % len(STYLES)])
        names = [run.name for run in comparison.runs]
        figure.legend(axes.lines, names, loc="upper left", bbox_to_anchor=(1, 0.95), frameon=False)
        figure.savefig(path, dpi=100, bbox_inches="tight")
