"""Handing fits to an editor: upright copies of their images, and one label file, in a folder of their own."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from torch import Tensor

from facegp.errors import InputError
from facegp.io.atomic import unwritable
from facegp.io.images import read_image, write_image
from facegp.io.labels import Face, make_landmarks, write_faces
from facegp.io.video import is_video
from facegp.workflows.corrections.tickets import Ticket, fit_code, target_code
from facegp.workflows.report.frames import chosen_frames
from facegp.workflows.report.shortlist import Entry

SUGGESTIONS = "suggestions"
DECIMALS = {"cvat": 2, "imglab": 0}  # that each editor keeps


def check_request(count: object, format: object) -> None:
    if isinstance(count, bool) or not isinstance(count, int) or count < 0:
        raise InputError(f"suggest={count} is not a count; give the number of images to correct")
    if format not in DECIMALS:
        raise InputError(f"suggest_format={format} is unknown; choose {' or '.join(DECIMALS)}")


def write_suggestions(
    entries: Sequence[Entry], schemes: Mapping[str, Face], output: Path, format: str
) -> None:
    """Write the next numbered folder. `schemes` give each person's point names and lines."""
    folder, faces = _fresh_folder(output / SUGGESTIONS), []
    for entry, picture in _pictures(entries):
        assert entry.points is not None
        points = entry.points.astype(float).round(DECIMALS[format])
        codes = target_code(entry.image, entry.person), fit_code(points)
        image = (
            folder / "images" / f"{Ticket(int(folder.name), Path(entry.image).stem, entry.frame, *codes)}.png"
        )
        write_image(image, picture)
        landmarks = make_landmarks(points)
        face = schemes.get(entry.person, Face(landmarks))
        faces.append(replace(face, landmarks=landmarks, image=image, person=entry.person, frame=0, size=None))
    write_faces(faces, folder / f"{format}.xml", format, folder / "images", overwrite=False)


def _fresh_folder(home: Path) -> Path:
    try:
        home.mkdir(exist_ok=True)
        folder = home / str(1 + max((int(name) for name in os.listdir(home) if name.isdecimal()), default=0))
        folder.mkdir()
    except OSError as error:
        raise unwritable(home, error) from None
    return folder


def _pictures(entries: Sequence[Entry]) -> Iterator[tuple[Entry, Tensor]]:
    """Each clip is decoded once."""
    for image, group in groupby(sorted(entries, key=lambda entry: entry.image), lambda entry: entry.image):
        own = list(group)
        if not is_video(image):
            yield from ((entry, read_image(Path(image))) for entry in own)
            continue
        for frame in chosen_frames(Path(image), {entry.frame for entry in own}, colour=True):
            yield from ((entry, frame.pixels) for entry in own if entry.frame == frame.index)
