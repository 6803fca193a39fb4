"""What a finished run writes. Everything streams from the journal."""

import os
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from pathlib import Path

import numpy as np
import torch
from omegaconf import DictConfig

from facegp.annotator import Annotator
from facegp.errors import InputError
from facegp.geometry.markup import Markup
from facegp.geometry.mesh import triangulate
from facegp.io.journal import Journal
from facegp.io.labels import Face, Row, RowWriter, write_faces
from facegp.io.mesh import write_obj
from facegp.io.saved import save_file
from facegp.io.video import is_video
from facegp.workflows.annotate.folder import TABLE, Folder
from facegp.workflows.annotate.people import file_name
from facegp.workflows.annotate.plan import Item, Person, Plan
from facegp.workflows.annotate.records import target_rows


@dataclass(frozen=True)
class Results:
    """A run's rows in input order, each with its item. They can be gone through any number of times."""

    plan: Plan
    state: Path
    extras: tuple[str, ...]
    smoothed: bool

    def __iter__(self) -> Iterator[tuple[Item, Row]]:
        with Journal(self.state) as journal:
            for item in self.plan.items:
                yield from ((item, row) for row in self._rows(item, journal))

    @cached_property
    def root(self) -> Path:
        """The deepest folder that holds every target. Files for single images mirror the folders below it."""
        return Path(
            os.path.commonpath({os.path.dirname(os.path.abspath(i.image)) for i in self.plan.targets})
        )

    def mirrored(self, item: Item) -> Path:
        """A target's path below `root`, with its person if another person is sought in it too."""
        path = Path(os.path.abspath(item.image)).relative_to(self.root)
        return (
            path.with_stem(f"{path.stem}.{file_name(item.person.name)}")
            if item.image in self._shared
            else path
        )

    @cached_property
    def _shared(self) -> set[str]:
        sought = Counter(image for image, _ in {(item.image, item.person.name) for item in self.plan.targets})
        return {image for image, people in sought.items() if people > 1}

    def _rows(self, item: Item, journal: Journal) -> Iterator[Row]:
        name = item.person.name
        if item.labels is not None:
            row = Row(item.image, item.labels.frame, 0, name, "reference", message=item.note)
            row.points, row.visibility = item.labels.placed_points(), item.labels.visible
            row.points = row.points if "visibility" in self.extras else item.labels.visible_points()
            yield row
        elif fault := item.fault or item.person.fault:
            yield Row(item.image, 0, 0, name, "error", message=fault)
        else:
            yield from target_rows(
                item, journal.pieces(item.key), self.extras, self.smoothed and is_video(item.image)
            )


def write_outputs(
    results: Results,
    folder: Folder,
    config: DictConfig,
    markup: Markup | None,
    annotator: Callable[[Person], Annotator],
) -> Counter[str]:
    """The table comes first, since a failure in the rest must not hold it back."""
    with folder.writing(TABLE) as path:
        statuses = _write_table(results, path, config.columns)
    wanted: dict[str, Callable[[Path], object] | None] = {
        "labels": (lambda path: _export(results, path, config, markup)) if config.export else None,
        "clips": (lambda path: _write_clips(results, path, config.columns)) if config.clip_tables else None,
        "meshes": (lambda path: _write_meshes(results, path)) if config.meshes else None,
        "models": (lambda path: _save_models(results.plan, path, annotator)) if config.save_models else None,
    }
    for name, write in wanted.items():
        if write is not None:
            with folder.writing(name) as path:
                write(path)
    return statuses


def _write_table(results: Results, path: Path, columns: list[str]) -> Counter[str]:
    statuses: Counter[str] = Counter()
    first_fault = ""
    with open(path, "w", encoding="utf-8", errors="surrogateescape", newline="") as file:
        writer = RowWriter(file, _widest(results), columns)
        for _, row in results:
            writer.write(row)
            statuses[row.status] += 1
            first_fault = first_fault or (row.message if row.status == "error" else "")
        file.flush()
        os.fsync(file.fileno())
    if statuses.keys() <= {"reference", "error"}:
        raise InputError(
            first_fault if statuses["error"] == 1 else f"no target could be annotated: {first_fault}"
        )
    return statuses


def _widest(results: Results) -> int:
    sizes = [face.landmarks.size for person in results.plan.people for face in person.references]
    return max(sizes) if sizes else next((len(row.points) for _, row in results if row.points is not None), 0)


def labelled_faces(results: Results, statuses: tuple[str, ...]) -> Iterator[Face]:
    """Rows as faces that keep their reference's names, lines and parts."""
    for item, row in results:
        if row.status in statuses:
            face = item.labels or row.face()
            if item.labels is None and item.person.references:
                face = replace(item.person.references[0], landmarks=face.landmarks, size=None, source=None)
            yield replace(face, image=Path(item.image), person=row.person, frame=row.frame)


def _export(results: Results, path: Path, config: DictConfig, markup: Markup | None) -> None:
    statuses = ("ok", "reference", "review") if config.export_review else ("ok", "reference")
    path.mkdir()
    for name in config.export:
        write_faces(labelled_faces(results, statuses), path, name, results.root, markup)


def _write_clips(results: Results, path: Path, columns: list[str]) -> None:
    clips = ((item, row) for item, row in results if not item.is_reference and is_video(item.image))
    widest = _widest(results)
    for name, rows in groupby(clips, lambda pair: results.mirrored(pair[0])):
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        with open(f"{path / name}.csv", "w", encoding="utf-8", errors="surrogateescape", newline="") as file:
            writer = RowWriter(file, widest, columns)
            for _, row in rows:
                writer.write(row)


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
