"""Reading annotations wherever they are: a run, a sweep of runs, label files or a manifest."""

import os
import warnings
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import yaml

from facegp.errors import InputError
from facegp.io.labels import FORMATS, Face, LabelFile, LabelReader, read_faces, read_rows
from facegp.io.labels.reading import recognised_format
from facegp.io.manifest import read_manifest
from facegp.io.tables import find_header, open_text
from facegp.io.targets import natural_order
from facegp.workflows.annotate.folder import TABLE
from facegp.workflows.convert import read_folder

HEAD = 2**16  # characters that a manifest is recognised by


@dataclass(frozen=True)
class Source:
    faces: list[Face]
    views: list[str]  # of each face; empty where it is unknown
    references: list[Face] = field(default_factory=list)  # labels that a run was given


def read_source(path: Path, doubtful: bool = True) -> Source:
    """`doubtful` says whether a run's fits that await review count."""
    if (path / TABLE).is_file():
        path = path / TABLE
    if path.is_dir():
        faces = list(read_folder(path, None, None))
    elif _is_manifest(path):
        return _read_manifest(path)
    elif recognised_format(path) is FORMATS["csv"]:
        return _read_run(path, doubtful)
    else:
        faces = read_faces(path)
    return Source(faces, [""] * len(faces))


def find_runs(typed: str) -> dict[str, Path]:
    """The runs, by name, that the user means: one path, several with commas between, or a sweep's folder."""
    path = Path(typed).expanduser()
    if "," in typed and not os.path.exists(path):
        return {part: Path(part).expanduser() for part in map(str.strip, typed.strip("[]").split(","))}
    jobs = sorted((file.parent for file in path.glob("*/config.yaml")), key=natural_order)
    if (path / TABLE).is_file() or not any((job / TABLE).is_file() for job in jobs):
        return {Path(os.path.abspath(path)).name: path}
    for job in jobs:
        if not (job / TABLE).is_file():
            warnings.warn(f"{job} has no {TABLE} and is left out; run that job again", stacklevel=2)
    return _named_by_settings([job for job in jobs if (job / TABLE).is_file()])


def _named_by_settings(jobs: list[Path]) -> dict[str, Path]:
    """Each job's name is its folder's, with the settings that tell it from the others, the shortest first."""
    settings = [_flattened(_read_settings(job / "config.yaml")) for job in jobs]
    keys = {key for each in settings for key in each} - {"output"}
    kinds = [""] * len(jobs)
    for key in sorted(keys, key=lambda key: (len(key) + max(len(s.get(key, "")) for s in settings), key)):
        shown = [f" {key}={each[key]}" if key in each else "" for each in settings]
        finer = [kind + setting for kind, setting in zip(kinds, shown, strict=True)]
        kinds = finer if len(set(finer)) > len(set(kinds)) else kinds
    return {job.name + kind: job for job, kind in zip(jobs, kinds, strict=True)}


def _read_settings(path: Path) -> Any:
    try:
        with open_text(path) as file:
            return yaml.safe_load(file)
    except yaml.YAMLError:
        raise InputError(f"{path} is not valid YAML; restore it, or list the runs as predicted=A,B") from None


def _flattened(value: Any, key: str = "") -> dict[str, str]:
    if not isinstance(value, dict):
        return {key.lstrip("."): str(value)}
    return {k: v for name, member in value.items() for k, v in _flattened(member, f"{key}.{name}").items()}


def _is_manifest(path: Path) -> bool:
    with open_text(path, errors="replace") as file:
        return find_header(file.read(HEAD), lambda names: {"person", "landmarks"} <= set(names))


def _read_manifest(path: Path) -> Source:
    reader, faces, views = LabelReader(), [], []
    for entry in read_manifest(path):
        if entry.landmarks is not None:
            try:
                face = reader.read(entry.landmarks, entry.image, entry.person, entry.box)
            except InputError as error:
                raise InputError(f"{path}, line {entry.line}: {error}") from None
            faces.append(replace(face, person=entry.person))
            views.append(entry.view)
    return Source(faces, views)


def _read_run(path: Path, doubtful: bool) -> Source:
    file, only_references = LabelFile(path), True
    fits: list[Face] = []
    references: list[Face] = []
    for row in read_rows(path):
        only_references &= row.status == "reference"
        if row.points is not None and (doubtful or row.status != "review"):
            try:
                face = row.face(file.named_image(row.image, fallback=os.path.abspath(row.image)))
            except ValueError as error:
                raise InputError(f"{path}, the row of {row.image}: {error}; correct or remove it") from None
            (references if row.status == "reference" else fits).append(replace(face, source=path))
    if only_references:  # that is how `convert` writes labels, which are no run's references
        fits, references = references, []
    return Source(fits, [""] * len(fits), references)
