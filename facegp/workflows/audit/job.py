"""Labelled images to a ranked table of suspects, and its page."""

import csv
import os
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from omegaconf import DictConfig
from torch import Tensor
from tqdm import tqdm

from facegp.batching import in_batches
from facegp.enrolment.checks import NEAR_FACE, Sighting, fault
from facegp.enrolment.sighting import Sought, labelled_faces
from facegp.errors import InputError, attempt, where_sound
from facegp.fitting.fitter import Fitter
from facegp.geometry.album import BATCH, BATCH_PIXELS
from facegp.geometry.landmarks import Landmarks
from facegp.geometry.markup import Markup
from facegp.io.atomic import replacing
from facegp.io.config import path_of
from facegp.io.datasets import Example, imm
from facegp.io.images import read_grey
from facegp.io.markups import load_markup
from facegp.io.recipes import build
from facegp.io.tables import as_text
from facegp.prior import Prior
from facegp.synthesis.poses import alignment
from facegp.workflows.assembly import choose_device, make_prior
from facegp.workflows.audit.diagnosis import CAUSES, SUSPECT, WRONG_IMAGE, Finding, diagnose
from facegp.workflows.audit.expectation import Expectation
from facegp.workflows.drawing import COLOURS
from facegp.workflows.report.page import Wording, write_page
from facegp.workflows.report.shortlist import Entry, Shortlist

TABLE, PAGE = "audit.csv", "audit.html"
COLUMNS = ("image", "score", "part", "message")
UNCHECKED = "unchecked"
FEWEST_IMAGES = 3  # for a majority, where the prior does not know the points
HUES = ((255, 90, 90), (255, 110, 220), (255, 176, 0), (190, 150, 255), (255, 240, 90))
WORDING = Wording(
    "facegp audit",
    "score",
    TABLE,
    dict(zip(CAUSES, HUES, strict=True)) | {UNCHECKED: (170, 170, 170), "ok": COLOURS["ok"]},
)


@dataclass(frozen=True)
class Seen:
    """The face nearest to an image's labels."""

    face: Sighting
    size: tuple[int, int]  # the image's (height, width)


@dataclass(frozen=True)
class Checked:
    example: Example
    finding: Finding
    expected: Tensor | None = None  # [Q, 2], in pixels


def audit(config: DictConfig) -> Counter[str]:
    """Run the job that the `audit` configuration describes. Returns the count of each cause."""
    output = path_of(config.output)
    if output is None:
        raise InputError("there is nowhere to write; give output=DIR")
    if (output / TABLE).exists():
        _check_replaceable(output / TABLE)
    examples, markup = _examples(config), load_markup(config.markup) if config.markup else None
    if markup is not None:
        markup.check_size(examples[0].landmarks.size, examples[0].image)
    device = choose_device(config.device)
    prior, labeller = make_prior(config, device), build(config.labeller).to(device)
    with torch.no_grad():
        seen = list(look(tqdm(examples, unit=" images", disable=None), prior, labeller))
        checked = sorted(check(examples, seen, prior, markup), key=lambda row: -row.finding.score)
    return _write(checked, output)


def look(examples: Iterable[Example], prior: Prior, labeller: Fitter) -> Iterator[Seen | str]:
    """Each example's labelled face, or why there is none to check against."""
    sought = (attempt(_sought, example) for example in examples)
    for batch in in_batches(
        sought, lambda each: each.image.numel() if isinstance(each, Sought) else 0, BATCH_PIXELS, BATCH
    ):
        outcomes = where_sound(lambda sound: map(_seen, sound, labelled_faces(sound, prior, labeller)), batch)
        yield from (each if isinstance(each, Seen) else str(each) for each in outcomes)


def _seen(sought: Sought, face: Sighting | None) -> Seen | str:
    height, width = sought.image.shape[1:]
    return "no face was found; it may be the wrong image" if face is None else Seen(face, (height, width))


def _sought(example: Example) -> Sought:
    assert example.image is not None
    if not len(points := example.landmarks.points[example.landmarks.visible]):
        raise InputError("every point is hidden")
    return Sought(
        read_grey(example.image), points, lambda face: bool(face.remoteness(points) < NEAR_FACE / 2)
    )


def check(
    examples: Sequence[Example], seen: Sequence[Seen | str], prior: Prior, markup: Markup | None
) -> list[Checked]:
    """A finding for each example, in their order."""
    found = {index: each for index, each in enumerate(seen) if isinstance(each, Seen)}
    if len(found) < (fewest := 1 if markup == prior.markup else FEWEST_IMAGES):
        raise InputError(
            f"a face was found in {len(found)} of the {len(seen)} images, and it takes {fewest} to learn "
            f"what the points mean; add images, or give markup={prior.markup.name} if the labels follow it"
        )
    mean = prior.shapes.mean.to("cpu", torch.float64)
    shapes = torch.stack([each.face.contours for each in found.values()])
    frames = alignment(Landmarks.from_points(shapes), mean, prior.markup)
    labels = Landmarks.stack([examples[index].landmarks for index in found])
    shapes, labels = frames(shapes), Landmarks(frames(labels.points), labels.visible)
    expectation = Expectation.learn(shapes, labels, mean, prior.markup, markup == prior.markup)
    expected = expectation.attachment(shapes)
    parts = (
        _parts(markup)
        if markup
        else [_parts(prior.markup)[n] for n in torch.cdist(expectation.typical, mean).argmin(1)]
    )

    rows = [
        Checked(e, Finding(SUSPECT, UNCHECKED, detail=str(why)))
        for e, why in zip(examples, seen, strict=True)
    ]
    for place, (index, each) in enumerate(found.items()):
        example = examples[index]
        finding = diagnose(labels.points[place], labels.visible[place], expected[place], expectation, parts)
        if finding.cause == WRONG_IMAGE:
            detail = fault(example.landmarks, markup, each.face, each.size)
            finding = replace(
                finding, detail=detail or "most points are away from where the model finds them"
            )
        rows[index] = Checked(example, finding, frames[place].inverse()(expected[place]))
    return rows


def _parts(markup: Markup) -> list[str]:
    """Each point's part."""
    names = {point: name for name, points in reversed(markup.parts.items()) for point in points}
    return [names.get(point, "other") for point in range(markup.size)]


def _examples(config: DictConfig) -> list[Example]:
    key = "root" if "root" in config.data else "path"
    if (source := path_of(config.data.get(key))) is None:
        raise InputError("there is nothing to check; give manifest=FILE, or data=imm|muct data.root=DIR")
    read = build({"_target_": config.data._target_, "_partial_": True})
    examples = read(source, as_published=True) if read.func is imm else read(source)
    pictured = [example for example in examples if example.image is not None]
    if not pictured:
        raise InputError(f"{source} names no images, and labels are checked against them; add the images")
    if left_out := len(examples) - len(pictured):
        warnings.warn(f"{left_out} shapes have no image, and are not checked", stacklevel=2)
    return pictured


def _check_replaceable(table: Path) -> None:
    with suppress(OSError), open(table, errors="replace") as file:
        if file.readline().strip() == ",".join(COLUMNS):
            return
    raise InputError(f"{table} is not as an audit wrote it; choose another output")


def _write(rows: list[Checked], output: Path) -> Counter[str]:
    shortlist = Shortlist(2 * rows[0].example.landmarks.size, top=5 * SUSPECT)
    with (
        replacing(output / TABLE) as path,
        open(path, "w", encoding="utf-8", errors="surrogateescape", newline="") as file,
    ):
        table = csv.writer(file, lineterminator="\n")
        table.writerow(COLUMNS)
        for row in rows:
            example, finding, image = row.example, row.finding, os.path.abspath(str(row.example.image))
            message = f"{finding.cause}: {finding.detail}" if finding.detail else ""
            table.writerow([image, f"{finding.score:.2f}", as_text(finding.part), message])
            shortlist.add(
                Entry(
                    *(image, 0, 0, example.person, finding.cause, finding.score),
                    message=finding.detail and f"{finding.part or finding.cause}: {finding.detail}",
                    points=example.landmarks.with_nan().numpy(),
                    rank=(-finding.score,),
                    expected=row.expected.numpy() if row.expected is not None and finding.points else None,
                    marked=finding.points,
                )
            )
    with replacing(output / PAGE) as path:
        write_page(path, output, shortlist, WORDING)
    return shortlist.statuses
