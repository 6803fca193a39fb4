"""Views, their labels and a contact sheet, as files."""

import os
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import torch
from omegaconf import DictConfig, OmegaConf
from torch import Tensor

from facegp.errors import InputError
from facegp.geometry.landmarks import Landmarks
from facegp.io.config import path_of
from facegp.io.expressions import load_expression
from facegp.io.images import read_image, write_image
from facegp.io.labels import (
    Face,
    find_written_format,
    write_faces,
    written_formats,
)
from facegp.io.labels.reading import detect_format
from facegp.io.markups import load_markup
from facegp.workflows.assembly import choose_device, make_modeller, make_prior
from facegp.workflows.drawing import COLOURS, contact_sheet, resized, with_caption, with_points
from facegp.workflows.labelling import labelled_face
from facegp.workflows.synth.sitter import Pose, Sitter, as_bytes

SHEET, VIEWS = "sheet.jpg", "views"
NEUTRAL = "neutral"  # the reference's own expression
TILE = 224  # pixels
SIZES = range(64, 2049)
FURTHEST_TURN = 60  # degrees; beyond it the photo holds too little of what comes into view


def synthesise(config: DictConfig) -> int:
    """Run the job that the `synth` configuration describes. Returns the number of views."""
    photo, output = path_of(config.reference), path_of(config.output)
    if photo is None or output is None:
        raise InputError("give both reference=PHOTO and output=DIR")
    if config.size not in SIZES:
        raise InputError(f"size={config.size} is out of range; give {SIZES[0]} to {SIZES[-1]} pixels")
    settings: Any = OmegaConf.to_container(config, resolve=True)
    expressions = _expressions(settings["expressions"], settings["faps"])
    markup = load_markup(config.markup) if config.markup else None
    modeller = make_modeller(config, make_prior(config, choose_device(config.device)))

    with torch.no_grad():
        face = labelled_face(photo, path_of(config.landmarks), modeller)
        format = find_written_format(config.format or _own_format(face)).name
        sitter = Sitter.of(read_image(photo), face.landmarks, markup, str(photo), modeller, config.size)
        poses = _poses(settings["poses"], sitter)
        paths = {(e, p): output / VIEWS / f"{p}_{e}.png" for e, p in product(expressions, poses)}
        if taken := next(filter(os.path.lexists, [*paths.values(), output / SHEET]), None):
            raise InputError(f"{taken} already exists; choose another output")
        views = [sitter.draw(poses[pose], expressions[expression]) for expression, pose in paths]

    faces = [
        replace(face, landmarks=_like(points, face, sitter), image=path, size=(config.size,) * 2, frame=0)
        for path, (_, points) in zip(paths.values(), views, strict=True)
    ]
    write_faces(faces, output / VIEWS, format, output / VIEWS, markup, overwrite=False)
    tiles = []
    for path, (view, _), labelled in zip(paths.values(), views, faces, strict=True):
        write_image(path, picture := as_bytes(view))
        if config.show_points:
            picture = with_points(picture, labelled.visible_points(), COLOURS["ok"])
        tiles.append(with_caption(resized(picture, TILE), path.stem))
    write_image(
        output / SHEET, contact_sheet(tiles, len(poses) if 1 < len(poses) <= 8 else min(len(tiles), 7))
    )
    return len(views)


def _own_format(face: Face) -> str:
    name = detect_format(face.source).name if face.source else ""
    return name if name in written_formats() else "pts"


def _like(points: Tensor, face: Face, sitter: Sitter) -> Landmarks:
    """Points [Q, 2] that are hidden wherever the reference's are."""
    placed = points.where(sitter.attachment.placed[:, None], 0)
    return Landmarks(placed.to("cpu", torch.float64), face.landmarks.visible)


def _expressions(names: Any, faps: Any) -> dict[str, Tensor]:
    """FAP values [68] by name, each with `faps` added."""
    if not isinstance(faps, dict | None):
        raise InputError(f"faps={faps} is not a mapping; write it as 'faps={{open_jaw:300,19:1024}}'")
    added, values = load_expression(faps or {}), {}
    for name in map(str, names if isinstance(names, list) and names else [names or NEUTRAL]):
        label = Path(name).stem + ("+faps" if faps else "")
        if label in values:
            raise InputError(f"two expressions are named {Path(name).stem}; rename or remove one")
        values[label] = added if name == NEUTRAL else added + load_expression(name)
    return values


def _poses(wanted: Any, sitter: Sitter) -> dict[str, Pose]:
    views, poses = sitter.modeller.prior.views, {}
    for pose in wanted if isinstance(wanted, list) and wanted else [wanted] if wanted else views:
        match pose:
            case str() if pose in views:
                poses[pose.replace(os.sep, "_")] = sitter.regressed(views.index(pose))
            case [int() | float() as yaw, int() | float() as pitch]:
                if not (abs(yaw) <= FURTHEST_TURN and abs(pitch) <= FURTHEST_TURN):
                    raise InputError(
                        f"the pose {pose} is too far from frontal; keep within ±{FURTHEST_TURN}°"
                    )
                poses[f"yaw{yaw:+g}_pitch{pitch:+g}"] = sitter.turned(yaw, pitch)
            case _:
                raise InputError(
                    f"the pose {pose} is unknown; give yaws and pitches, as in 'poses=[[20,0],[0,-15]]', "
                    f"or any of {', '.join(views)}"
                )
    return poses
