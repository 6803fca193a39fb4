"""`facegp demo`: the real `fit` job, on targets that are made from the bundled portrait."""

import shutil
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import torch
from omegaconf import DictConfig
from torch import Tensor

from facegp.geometry.pyramid import Pyramid
from facegp.geometry.similarity import Similarity
from facegp.io.atomic import replacing
from facegp.io.config import configure, literal
from facegp.io.expressions import load_expression
from facegp.io.images import read_image, write_image
from facegp.io.labels import read_landmarks, read_rows
from facegp.io.saved import DATA
from facegp.workflows.annotate.folder import TABLE
from facegp.workflows.annotate.job import annotate
from facegp.workflows.assembly import choose_device, make_modeller, make_prior
from facegp.workflows.drawing import COLOURS, contact_sheet, with_caption, with_points
from facegp.workflows.synth.sitter import Sitter, as_bytes

PICTURE, RESULTS = "demo.jpg", "results"
SIDE = 256  # pixels


@dataclass(frozen=True)
class Take:
    yaw: float = 0
    pitch: float = 0
    expression: str = ""
    roll: float = 0  # degrees
    scale: float = 1
    side_light: float = 0  # positive is brighter on the image's right


TAKES = {
    "turned-left": Take(yaw=-24),
    "turned-right": Take(yaw=24, pitch=-4),
    "looking-up": Take(pitch=14, expression="raised_brows"),
    "mouth-open": Take(yaw=-8, expression="open_mouth"),
    "eyes-closed": Take(yaw=8, pitch=-8, expression="closed_eyes"),
    "rolled": Take(yaw=12, roll=-22, scale=1.15),
    "side-lit": Take(yaw=-14, roll=8, scale=1.25, side_light=1.6),
}


def demo(config: DictConfig) -> tuple[Counter[str], float]:
    """Returns the count of each status, and the mean error as a percentage of the eye distance."""
    output = Path(config.output).expanduser()
    fit = configure("fit", [f"reference={DATA / 'portrait.jpg'}", "markup=ibug68", "update=true"])
    fit.device, fit.workers = config.device, config.workers
    with torch.no_grad():
        modeller = make_modeller(fit, make_prior(fit, choose_device(fit.device)))
        markup, labels = modeller.prior.markup, read_landmarks(DATA / "portrait.pts").landmarks
        sitter = Sitter.of(read_image(DATA / "portrait.jpg"), labels, markup, "the portrait", modeller, SIDE)
        targets = {name: _shoot(sitter, take) for name, take in TAKES.items()}
        portrait, given = _shoot(sitter, Take())
    for name, (picture, _) in targets.items():
        write_image(output / "targets" / f"{name}.jpg", picture)
    for name in ("portrait.jpg", "portrait.pts"):  # to try the other commands on
        if not (output / name).exists():
            shutil.copyfile(DATA / name, output / name)

    fit.input, fit.output = (literal(str(output / name)) for name in ("targets", RESULTS))
    statuses = annotate(fit)

    rows = {Path(row.image).stem: row for row in read_rows(output / RESULTS / TABLE)}
    tiles = [
        with_caption(with_points(portrait, given.numpy(), COLOURS["reference"]), "the one labelled photo")
    ]
    errors = []
    for name, (picture, truth) in targets.items():
        if (points := rows[name].points) is not None:
            picture = with_points(picture, points, COLOURS[rows[name].status])
            errors.append((torch.from_numpy(points) - truth).norm(dim=-1).mean() / markup.eye_distance(truth))
        tiles.append(with_caption(picture, f"made from it: {name.replace('-', ' ')}"))
    with replacing(output / PICTURE) as temporary:
        write_image(temporary, contact_sheet(tiles, 4))
    return statuses, 100 * float(torch.tensor(errors).mean())


def _shoot(sitter: Sitter, take: Take) -> tuple[Tensor, Tensor]:
    """A picture [3, S, S] and its true points [68, 2]."""
    view, points = sitter.draw(sitter.turned(take.yaw, take.pitch), load_expression(take.expression or {}))
    angle, centre = view.new_tensor(take.roll).deg2rad(), view.new_full((2,), (SIDE - 1) / 2)
    gain = take.scale * torch.stack([angle.cos(), angle.sin()])
    camera = Similarity(view.new_tensor([1, 0]), -centre).then(Similarity(gain, centre))
    [view] = Pyramid(view[None]).crop(view.new_zeros(1).long(), camera.inverse()[None], (SIDE, SIDE))
    light = (take.side_light * torch.linspace(-0.7, 0.3, SIDE).to(view)).exp()
    return as_bytes(view * light), camera(points).cpu()
