"""The folder of tables and plots that an evaluation or an experiment writes."""

import csv
import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from omegaconf import DictConfig, OmegaConf

from facegp.errors import InputError
from facegp.io.atomic import replacing, unwritable
from facegp.io.labels.reading import recognised_format
from facegp.io.tables import as_text
from facegp.workflows.evaluation import tables
from facegp.workflows.evaluation.comparison import Comparison
from facegp.workflows.evaluation.plots import plot_cumulative

MARK = ".facegp-report"  # says that the files of these names are facegp's to replace
FILES = (
    "summary.md",
    "summary.csv",
    "by_view.csv",
    "by_person.csv",
    "by_image.csv",
    "cumulative.png",
    "cumulative_by_view.png",
    "settings.yaml",
)


class Report:
    def __init__(self, folder: Path | None) -> None:
        """Refuses the folder at once if writing to it would replace anything but an earlier report."""
        if folder is None:
            raise InputError("there is nowhere to write the tables; give output=DIR")
        self.folder = folder
        for path in (folder / name for name in FILES):
            if path.exists() and (not (folder / MARK).exists() or recognised_format(path)):
                raise InputError(f"{path} is not from an earlier report; choose another output")
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise unwritable(folder, error) from None

    def write(self, comparison: Comparison, config: DictConfig) -> str:
        """Write all of `FILES`, and return the Markdown."""
        text, leading = tables.markdown(comparison), comparison.shown[0]
        with self._writing("summary.md") as path:
            path.write_text(text, "utf-8", "surrogateescape")
        self._table("summary.csv", tables.summary(comparison))
        self._table("by_view.csv", tables.breakdown(comparison, "view"))
        self._table("by_person.csv", tables.breakdown(comparison, "person"))
        self._table("by_image.csv", tables.each_image(comparison))
        with self._writing("cumulative.png") as path:
            plot_cumulative({comparison.title: comparison}, leading, path)
        with self._writing("cumulative_by_view.png") as path:
            plot_cumulative(comparison.by("view"), leading, path)
        with self._writing("settings.yaml") as path:
            OmegaConf.save(config, path, resolve=True)
        return text

    def _table(self, name: str, records: Iterable[tables.Record]) -> None:
        rows = [{column: _cell(value) for column, value in record.items()} for record in records]
        columns = list(dict.fromkeys(column for row in rows for column in row))
        with (
            self._writing(name) as path,
            open(path, "w", encoding="utf-8", errors="surrogateescape", newline="") as file,
        ):
            writer = csv.DictWriter(file, columns)
            writer.writerow({column: as_text(column) for column in columns})
            writer.writerows(rows)

    @contextmanager
    def _writing(self, name: str) -> Iterator[Path]:
        try:
            (self.folder / MARK).touch()
            with replacing(self.folder / name) as temporary:
                yield temporary
        except OSError as error:
            raise unwritable(self.folder / name, error) from None


def _cell(value: str | float) -> str:
    if isinstance(value, str):
        return as_text(value)
    return "" if math.isnan(value) else str(round(value, 5))
