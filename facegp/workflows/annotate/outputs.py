"""What a finished run writes. Everything streams from the journal."""

import os
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from omegaconf import DictConfig

from facegp.annotator import Annotator
from facegp.errors import InputError
from facegp.geometry.markup import Markup
from facegp.geometry.mesh import triangulate
from facegp.io.journal import Journal
from facegp.io.labels import Face, Row, write_faces, write_rows
from facegp.io.mesh import write_obj
from facegp.io.saved import save_file
from facegp.io.video import is_video
from facegp.workflows.annotate.folder import TABLE, Folder
from facegp.workflows.annotate.people import file_name, read_reference
from facegp.workflows.annotate.plan import Item, Person, Plan
from facegp.workflows.annotate.records import target_rows
from facegp.workflows.corrections.choosing import choose
from facegp.workflows.corrections.habits import MOST_LESSONS, Chart, Habits
from facegp.workflows.corrections.returning import keep_corrections
from facegp.workflows.corrections.suggesting import write_suggestions
from facegp.workflows.overlays import write_overlay
from facegp.workflows.report.fits import REVIEW, entry_of
from facegp.workflows.report.page import write_page
from facegp.workflows.report.shortlist import Shortlist


@dataclass(frozen=True)
class Results:
    """A run's rows in input order, each with its item. They can be gone through any number of times."""

    plan: Plan
    state: Path
    extras: tuple[str, ...]
    smoothed: bool
    habits: Habits | None = None  # what corrections have taught

    def __iter__(self) -> Iterator[tuple[Item, Row]]:
        return self._of(self.plan.items)

    def distinct(self) -> Iterator[tuple[Item, Row]]:
        """Without the targets that repeat another target, or a still reference, of the same person."""
        references = [item for item in self.plan.items if item.is_reference]
        seen = {(item.image, item.person.name, item.box) for item in references if not is_video(item.image)}

        def is_new(item: Item) -> bool:
            repeats = (key := (item.image, item.person.name, item.box)) in seen
            seen.add(key)
            return not repeats

        return self._of(item for item in self.plan.items if item.is_reference or is_new(item))

    def by_target(self) -> Iterator[tuple[Item, Iterator[Row]]]:
        """Each distinct target with its rows."""
        targets = {(item.image, item.person.name): item for item in self.plan.targets}
        with Journal(self.state) as journal:
            yield from ((item, self._rows(item, journal)) for item in targets.values())

    def mirrored(self, item: Item) -> Path:
        """A target's path below the plan's root, with its person if another person is sought in it too."""
        path = Path(os.path.abspath(item.image)).relative_to(self.plan.root)
        return (
            path.with_stem(f"{path.stem}.{file_name(item.person.name)}")
            if item.image in self._shared
            else path
        )

    @cached_property
    def _shared(self) -> set[str]:
        sought = Counter(image for image, _ in {(item.image, item.person.name) for item in self.plan.targets})
        return {image for image, people in sought.items() if people > 1}

    def _of(self, items: Iterable[Item]) -> Iterator[tuple[Item, Row]]:
        with Journal(self.state) as journal:
            for item in items:
                yield from ((item, row) for row in self._rows(item, journal))

    def _rows(self, item: Item, journal: Journal) -> Iterator[Row]:
        person = item.person
        if item.labels is not None:
            yield self._as_given(item, item.labels, 0, item.note)
        elif fault := item.fault or person.fault:
            yield Row(item.image, 0, 0, person.name, "error", message=fault)
        else:
            habits = self.habits
            for row, correction in self.fits(item, journal):
                if correction is not None:
                    row = self._as_given(item, correction, row.time, "corrected")
                elif habits and row.points is not None and person.name in habits.chart.people:
                    row.points = habits.applied(person.name, row.points)
                yield row

    def fits(self, item: Item, journal: Journal) -> Iterator[tuple[Row, Face | None]]:
        """A target's rows as they were fitted, each with its correction if it has one."""
        corrections, smoothed = item.person.corrections, self.smoothed and is_video(item.image)
        path = os.path.abspath(item.image) if corrections else ""
        for row in target_rows(item, journal.pieces(item.key), self.extras, smoothed):
            yield row, corrections.get((path, row.frame)) if row.status != "error" else None

    def _as_given(self, item: Item, face: Face, time: float | None, message: str) -> Row:
        points = face.placed_points() if "visibility" in self.extras else face.visible_points()
        row = Row(item.image, face.frame, time, item.person.name, "reference", message=message)
        row.points, row.visibility = points, face.visible
        return row


def write_outputs(
    results: Results,
    folder: Folder,
    config: DictConfig,
    markup: Markup | None,
    annotator: Callable[[Person], Annotator],
) -> Counter[str]:
    """The table comes first, since a failure in the rest must not hold it back."""
    results = replace(results, habits=_learn_habits(results, markup, annotator))
    shortlist = Shortlist(_widest(results))
    with folder.writing(TABLE) as path:
        _write_table(results, path, config.columns, shortlist)
    keep_corrections(results.plan, folder.path)
    writers: list[tuple[str, object, Callable[[Path], None]]] = [
        (
            "report.html",
            config.report,
            lambda p: write_page(p, folder.path, shortlist, REVIEW, config.overlays),
        ),
        ("labels", config.export, lambda path: _export(results, path, config, markup)),
        ("clips", config.clip_tables, lambda path: _write_clips(results, path, config.columns)),
        ("meshes", config.meshes, lambda path: _write_meshes(results, path)),
        ("models", config.save_models, lambda path: _save_models(results.plan, path, annotator)),
        ("overlays", config.overlays, lambda path: _write_overlays(results, path)),
    ]
    for name, wanted, write in writers:
        if wanted:
            with folder.writing(name) as path:
                write(path)
    if config.suggest:
        _suggest(results.plan, shortlist, folder.path, config.suggest, config.suggest_format)
    return shortlist.statuses


def _learn_habits(
    results: Results, markup: Markup | None, annotator: Callable[[Person], Annotator]
) -> Habits | None:
    people = [person for person in results.plan.people if person.references and not person.fault]
    if not (corrected := {(person.name, path) for person in people for path, _ in person.corrections}):
        return None
    items = {(item.person.name, os.path.abspath(item.image)): item for item in results.plan.targets}
    with Journal(results.state) as journal:
        lessons = [
            (row.person, row.points, correction.visible_points())
            for key in sorted(corrected)
            for row, correction in results.fits(items[key], journal)
            if correction is not None and row.points is not None and row.status == "ok"
        ]
    lessons = lessons[:: 1 + len(lessons) // MOST_LESSONS]
    # A model has moved toward its corrections already. Its fit to the reference tells how far.
    taught = {name for name, _, _ in lessons}
    for person in (person for person in people if person.name in taught):
        face = person.references[0]
        with torch.no_grad():
            found = annotator(person).annotate([read_reference(face, markup).image])
        fit = found.points[0].numpy(force=True) if found.fitted else face.visible_points()
        lessons.append((person.name, fit, face.visible_points()))
    chart = Chart({person.name: person.references[0].visible_points() for person in people})
    return Habits(chart, lessons) if lessons else None


def _write_table(results: Results, path: Path, columns: list[str], shortlist: Shortlist) -> None:
    first_fault, any_annotated = "", False

    def noted() -> Iterator[Row]:
        nonlocal first_fault, any_annotated
        for item, row in results:
            shortlist.add(entry_of(row))
            first_fault = first_fault or (row.message if row.status == "error" else "")
            any_annotated = any_annotated or not (item.is_reference or row.status == "error")
            yield row

    with open(path, "w", encoding="utf-8", errors="surrogateescape", newline="") as file:
        write_rows(file, noted(), shortlist.points, columns)
        file.flush()
        os.fsync(file.fileno())
    if not any_annotated:
        alone = shortlist.statuses["error"] == 1
        raise InputError(first_fault if alone else f"no target could be annotated: {first_fault}")


def _suggest(plan: Plan, shortlist: Shortlist, output: Path, count: int, format: str) -> None:
    labelled = [person for person in plan.people if person.references]
    known = {person.name: [face.visible_points() for face in person.references] for person in labelled}
    if chosen := choose(shortlist.worst_first(), known, count):
        write_suggestions(chosen, {person.name: person.references[0] for person in labelled}, output, format)
    else:
        warnings.warn("no fit is left to correct, so none is suggested", stacklevel=2)


def _write_overlays(results: Results, path: Path) -> None:
    for item, rows in results.by_target():
        write_overlay(Path(item.image), rows, path / results.mirrored(item))


def _widest(results: Results) -> int:
    sizes = [face.landmarks.size for person in results.plan.people for face in person.references]
    return max(sizes) if sizes else next((len(row.points) for _, row in results if row.points is not None), 0)


def labelled_faces(results: Results, statuses: tuple[str, ...]) -> Iterator[Face]:
    """Rows as faces that keep their reference's names, lines and parts."""
    for item, row in results.distinct():
        if row.status in statuses:
            face = item.labels or item.person.corrections.get((os.path.abspath(item.image), row.frame))
            is_fit, face = face is None, face or row.face()
            if is_fit and item.person.references:
                face = replace(item.person.references[0], landmarks=face.landmarks, size=None, source=None)
            yield replace(face, image=Path(item.image), person=row.person, frame=row.frame)


def _export(results: Results, path: Path, config: DictConfig, markup: Markup | None) -> None:
    statuses = ("ok", "reference", "review") if config.export_review else ("ok", "reference")
    path.mkdir()
    for name in config.export:
        write_faces(labelled_faces(results, statuses), path, name, results.plan.root, markup)


def _write_clips(results: Results, path: Path, columns: list[str]) -> None:
    widest = _widest(results)
    for item, rows in results.by_target():
        if is_video(item.image):
            table = Path(f"{path / results.mirrored(item)}.csv")
            table.parent.mkdir(parents=True, exist_ok=True)
            with open(table, "w", encoding="utf-8", errors="surrogateescape", newline="") as file:
                write_rows(file, rows, widest, columns)


def _write_meshes(results: Results, path: Path) -> None:
    """All of a person's meshes share the triangles of their first frontal points."""
    triangles: dict[str, torch.Tensor] = {}
    for item, row in results:
        if row.status == "ok" and row.points is not None and row.z is not None:
            placed = np.isfinite(row.points).all(1)
            points = torch.from_numpy(np.column_stack([row.points, row.z])[placed])
            if row.person not in triangles:
                faces = [face.placed_points()[placed] for face in item.person.references]
                flat = next((torch.from_numpy(p) for p in faces if np.isfinite(p).all()), points[:, :2])
                triangles[row.person] = (
                    triangulate(flat) if len(flat) > 3 else torch.zeros(0, 3, dtype=torch.long)
                )
            frame = f".frame{row.frame:06}" if is_video(item.image) else ""
            write_obj(f"{path / results.mirrored(item)}{frame}.obj", points, triangles[row.person])


def _save_models(plan: Plan, path: Path, annotator: Callable[[Person], Annotator]) -> None:
    for person in plan.people:
        with torch.no_grad():
            model = None
            with suppress(InputError):  # their rows already give the cause
                model = None if person.fault else annotator(person).model
        if model is not None:
            save_file(model, path / f"{file_name(person.name)}.safetensors")
