"""Made-up people with exact labels: the bundled portrait reshaped, mottled and turned."""

import csv
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import torch
from torch.nn.functional import interpolate

from facegp.enrolment.references import Reference
from facegp.geometry.depth import generic_depth
from facegp.geometry.landmarks import Landmarks
from facegp.geometry.rotation import rotation_from_angles
from facegp.geometry.spline import spline_weights
from facegp.io.expressions import load_expression, load_textures
from facegp.io.images import read_grey, write_image
from facegp.io.labels import Face, read_landmarks, write_faces
from facegp.io.markups import load_markup
from facegp.io.saved import DATA
from facegp.synthesis.faps import displacements
from facegp.synthesis.rendering import render_views

MARKUP = load_markup("ibug68")
POSES = {"frontal": (0, 0), "left": (-22, 0), "right": (22, 0), "up": (0, 12)}  # yaw, pitch


@dataclass(frozen=True)
class Shot:
    image: torch.Tensor  # [1, H, W], uint8
    points: torch.Tensor  # [68, 2]

    @property
    def reference(self):
        return Reference(self.image, Landmarks.from_points(self.points), MARKUP)


@cache
def portrait():
    return Shot(
        read_grey(DATA / "portrait.jpg"), read_landmarks(DATA / "portrait.pts").landmarks.points.float()
    )


@cache
def shot(person=0, yaw=0, pitch=0, roll=0, scale=1.0, shift=(0, 0), size=(288, 288)):
    """Person 0 is the portrait's own; each other number is somebody else."""
    image, source = portrait().image / 255, portrait().points
    shape, generator = source, torch.Generator().manual_seed(person)
    if person:
        anchors = torch.cat([MARKUP.anchor_points(source), source[[0, 8, 16]]])
        shape = source + spline_weights(anchors, source) @ (1.5 * torch.randn(8, 2, generator=generator))
        mottle = interpolate(torch.randn(1, 1, 48, 48, generator=generator), image.shape[1:], mode="bicubic")
        image = (image * (0.12 * mottle[0]).exp()).clamp(0, 1)
    head = torch.cat([shape, generic_depth(shape, MARKUP)[:, None]], 1)
    turned = (head - head.mean(0)) @ rotation_from_angles(torch.tensor([yaw, pitch, roll]).float()).T
    points = scale * turned[:, :2] + torch.tensor(size[::-1]) / 2 + torch.tensor(shift)
    view = render_views(image, source, points[None], MARKUP, size)[0]
    return Shot((255 * view).round().byte(), points)


def expressive(name, amount=1.0):
    points = (
        shot().points + displacements(shot().points, MARKUP, amount * load_expression(name)[None])[0, :, :2]
    )
    image = render_views(shot().image / 255, shot().points, points[None], MARKUP, (288, 288), load_textures())
    return Shot((255 * image[0]).round().byte(), points)


def error(points, truth):
    """The mean inner error [...] of ibug68 points [..., 68, 2], in percent of the eye distance."""
    return 100 * (points - truth).norm(dim=-1)[..., MARKUP.inner].mean(-1) / MARKUP.eye_distance(truth)


def write_shot(picture, path, labelled=True):
    """Save the image and, beside it, its .pts file."""
    write_image(path, picture.image)
    if labelled:
        face = Face(Landmarks.from_points(picture.points.double()), path)
        write_faces([face], path.with_suffix(".pts"), "pts")
    return path


def write_people(folder: Path, people=8):
    """A labelled manifest of so many people, each at every one of `POSES`. Returns its path."""
    rows = [("person", "image", "landmarks", "view")]
    for person in range(1, people + 1):
        for view, (yaw, pitch) in POSES.items():
            unsteady = (person * 7 % 9 - 4) * (view != "frontal")  # nobody turns by exactly the angle asked
            path = write_shot(shot(person, yaw + unsteady, pitch), folder / f"p{person}-{view}.png")
            rows.append((f"p{person}", path.name, path.with_suffix(".pts").name, view))
    with open(folder / "manifest.csv", "w", newline="") as file:
        csv.writer(file).writerows(rows)
    return folder / "manifest.csv"
