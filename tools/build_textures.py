"""Write facegp/data/textures.safetensors, the mean mouth and eyelid of the London Set.

    python tools/build_textures.py DATA/london LABELS

The lids come from the set's own points on the neutral faces. Its smiles have none, so LABELS holds their
model-labelled ibug68 `.pts` files, from tools/label_open_sets.py.
"""

import sys
from pathlib import Path

import numpy as np
import torch
from kornia.filters import gaussian_blur2d
from PIL import Image
from safetensors.torch import save_file
from torch import Tensor

from facegp.geometry.markup import Markup
from facegp.geometry.warp import sample
from facegp.io.expressions import TEXTURES
from facegp.io.markups import load_markup
from facegp.synthesis.anatomy import EYES, INNER_LIPS
from facegp.synthesis.filling import LID_MARGIN, cheek_colours
from facegp.synthesis.openings import Opening

ROWS, COLUMNS = 16, 40
LEAST_GAP = 0.14  # in mouth widths, for a smile to show its teeth
DARKEST = 0.02  # the share of each column's pixels, over all smiles, that is taken to be the cavity
LID_HEIGHT = 0.3  # in eye widths: the skin between the lashes and the brow

DOWN = torch.linspace(0, 1, ROWS)[:, None]
ACROSS = torch.linspace(0, 1, COLUMNS)[None]


def read_image(path: Path) -> Tensor:
    return torch.tensor(np.array(Image.open(path).convert("RGB"))).permute(2, 0, 1) / 255


def opening(points: Tensor, markup: Markup, rims: tuple[str, str]) -> Opening:
    return Opening.between(*(points[None, markup.contours[name]] for name in rims))


def strip(image: Tensor, frame: Opening, along: Tensor, below: Tensor) -> Tensor:
    """The colours [3, ROWS, COLUMNS] at those places in an opening's frame."""
    places = torch.stack([along.expand_as(below), below], -1).view(1, -1, 2)
    return sample(image[None], frame.to_pixels(places).view(1, ROWS, COLUMNS, 2))[0]


def mean_mouth(london: Path, labels: Path) -> tuple[Tensor, Tensor]:
    """The inside of the smiles, with and without teeth."""
    markup, mouths = load_markup("ibug68"), []
    for path in sorted((london / "smiling_front").glob("*.jpg")):
        points = torch.tensor(np.loadtxt(labels / f"{path.stem}.pts", skiprows=3, max_rows=68) - 1).float()
        lips = opening(points, markup, INNER_LIPS)
        if lips.gap > LEAST_GAP * lips.width:
            along = ACROSS * lips.width
            mouths.append(strip(read_image(path), lips, along, torch.lerp(*lips.rims_at(along), DOWN)))
    print(f"{len(mouths)} smiles show their teeth")

    # Nobody in the set opens their mouth without teeth, so the cavity is what shows around them.
    pixels = torch.stack(mouths).permute(1, 0, 2, 3).flatten(1, 2)
    darkest = pixels.mean(0).argsort(0)[: int(DARKEST * pixels.shape[1])]
    cavity = pixels.take_along_dim(darkest[None], 1).mean(1, keepdim=True).expand(-1, ROWS, -1)
    return torch.stack(mouths).mean(0), gaussian_blur2d(cavity[None], (1, 21), (1.0, 6.0))[0]


def mean_lid(london: Path) -> tuple[Tensor, Tensor]:
    """The skin above the lashes of both eyes, as the left one, and the colour of the cheeks."""
    markup, lids, cheeks = load_markup("frl189"), [], []
    for path in sorted((london / "neutral_front").glob("*.jpg")):
        points = torch.tensor(np.loadtxt(path.with_suffix(".tem"), skiprows=1, max_rows=189)).float()
        image = read_image(path)
        cheeks.append(cheek_colours(image, points, markup))
        for mirrored, rims in enumerate(EYES):
            eye = opening(points, markup, rims)
            along = (ACROSS * (1 + 2 * LID_MARGIN) - LID_MARGIN) * eye.width
            lid = strip(image, eye, along, eye.rims_at(along)[0] - LID_HEIGHT * eye.width * (1 - DOWN) ** 0.7)
            lids.append(lid.flip(-1) if mirrored else lid)
    # Only the shading is kept: the hue of the mean lid looks like make-up on most people.
    skin = torch.cat(cheeks).mean(0)
    return torch.stack(lids).mean((0, 1)) * (skin / skin.mean())[:, None, None], skin


if __name__ == "__main__":
    london, labels = map(Path, sys.argv[1:])
    (teeth, cavity), (lid, skin) = mean_mouth(london, labels), mean_lid(london)
    textures = {"teeth": teeth, "cavity": cavity, "lid": lid, "skin": skin}
    credit = "Means over the Face Research Lab London Set, DeBruine and Jones 2017, CC BY 4.0"
    save_file(
        {name: texture.contiguous() for name, texture in textures.items()}, TEXTURES, {"credit": credit}
    )
