"""A comparison as tables: every measure for CSV, and the chosen ones in Markdown."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict, astuple
from typing import Literal

from facegp.workflows.evaluation.bootstrap import COVERAGE, Bootstrap, Estimate
from facegp.workflows.evaluation.comparison import Comparison
from facegp.workflows.evaluation.measures import MEASURES

Record = dict[str, str | float]
BOUNDS = ("", "_low", "_high")  # the columns of an estimate


def summary(comparison: Comparison) -> list[Record]:
    """For each run, each measure with its interval; then its paired difference from its baseline."""
    people = [target.person for target in comparison.targets]
    bootstrap, records = Bootstrap(people), []
    for run in comparison.runs:
        record: Record = {"run": run.name, "images": len(people), "people": len(set(people))}
        for name, measure in MEASURES.items():
            record |= _columns(name, bootstrap(measure, run.values[name]))
        if baseline := comparison.baseline_of(run):
            record["baseline"] = baseline.name
            for name, measure in MEASURES.items():
                record |= _columns(
                    f"{name}_change", bootstrap(measure, run.values[name], baseline.values[name])
                )
        records.append({**record, **run.remarks})
    return records


def breakdown(comparison: Comparison, key: Literal["view", "person"]) -> Iterator[Record]:
    for name, part in comparison.by(key).items():
        yield from ({key: name, **record} for record in summary(part))


def each_image(comparison: Comparison) -> Iterator[Record]:
    means = [name for name, measure in MEASURES.items() if measure.statistic != "deviation"]
    for run in comparison.runs:
        for index, target in enumerate(comparison.targets):
            yield {"run": run.name, **asdict(target), **{name: run.values[name][index] for name in means}}


def markdown(comparison: Comparison) -> str:
    """The summary, the ranking, and the leading measure by view."""
    records, leading = summary(comparison), comparison.shown[0]
    heading, paragraphs = MEASURES[leading].heading, [f"# {comparison.title}", comparison.note.strip()]
    paragraphs += [
        f"Images: {records[0]['images']}. People: {records[0]['people']}. "
        f"Brackets hold {COVERAGE:.0%} intervals over people.",
        _main_table(comparison, records),
    ]
    if len(records) > 1:
        sign = -1 if leading == "auc" else 1  # the one measure of which more is better
        ranked = sorted(records, key=lambda r: (math.isnan(value := float(r[leading])), sign * value))
        paragraphs.append(f"Best first: {', '.join(_escaped(str(record['run'])) for record in ranked)}.")
    if len(views := comparison.by("view")) > 1:
        columns = {view: [_cell(r, leading) for r in summary(part)] for view, part in views.items()}
        paragraphs.append(_table([(heading, [run.name for run in comparison.runs]), *columns.items()]))
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def _main_table(comparison: Comparison, records: list[Record]) -> str:
    leading, *others = comparison.shown
    columns = [
        ("Run", [run.name for run in comparison.runs]),
        (MEASURES[leading].heading, [_cell(record, leading, interval=True) for record in records]),
    ]
    if baselines := {str(record["baseline"]) for record in records if "baseline" in record}:
        heading = f"Change from {min(baselines)}" if len(baselines) == 1 else "Change"
        columns.append((heading, [_change(record, leading, len(baselines) > 1) for record in records]))
    columns += [(MEASURES[name].heading, [_cell(record, name) for record in records]) for name in others]
    for remark in dict.fromkeys(name for run in comparison.runs for name in run.remarks):
        columns.append((remark, [f"{r[remark]:g}" if remark in r else "" for r in records]))
    return _table(columns)


def _columns(name: str, estimate: Estimate) -> Record:
    return {name + bound: value for bound, value in zip(BOUNDS, astuple(estimate), strict=True)}


def _cell(record: Record, name: str, interval: bool = False, sign: str = "") -> str:
    decimals = MEASURES[name.removesuffix("_change")].decimals
    value, low, high = (_number(float(record[name + bound]), f"{sign}z.{decimals}f") for bound in BOUNDS)
    return f"{value} [{low}, {high}]" if interval and low else value


def _change(record: Record, name: str, with_baseline: bool) -> str:
    if "baseline" not in record:
        return ""
    change = _cell(record, f"{name}_change", interval=True, sign="+")
    return f"{change} from {record['baseline']}" if with_baseline else change


def _number(value: float, pattern: str) -> str:
    return "" if math.isnan(value) else format(value, pattern)


def _table(columns: Sequence[tuple[str, list[str]]]) -> str:
    header, *rows = zip(*([heading, *cells] for heading, cells in columns), strict=True)
    lines = [f"| {' | '.join(map(_escaped, row))} |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def _escaped(text: str) -> str:
    """Names come from users' files, and must stay text."""
    return re.sub(r"([\\|<*`]|\](?=\())", r"\\\1", " ".join(text.split()))
