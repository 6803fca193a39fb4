"""The portrait, labelled in every known markup."""

import numpy as np
import torch
from PIL import Image

from facegp.io.markups import FOLDER, load_markup

MARKUPS = ["frl189", "ibug68", "imm58", "muct76"]


def portrait():
    """The image [3, H, W], in which she smiles with open lips, and its ibug68 points."""
    image = torch.tensor(np.array(Image.open(FOLDER.parent / "portrait.jpg"))).permute(2, 0, 1) / 255
    points = np.loadtxt(FOLDER.parent / "portrait.pts", skiprows=3, max_rows=68) - 1
    return image.double(), torch.tensor(points)


def drawn_face(name):
    """A symmetric face 100 pixels between the eye corners, with closed lips whose inner points coincide."""
    markup = load_markup(name)
    points = torch.full((markup.size, 2), torch.nan, dtype=torch.float64)

    def arc(index, left, right, y, bulge):
        along = torch.linspace(-1, 1, len(index), dtype=points.dtype)
        x = (left + right + along * (right - left)) / 2
        points[index] = torch.stack([x, y + bulge * (1 - along**2)], -1)

    contours, parts = markup.contours, markup.parts
    arc(parts["jaw"], -75, 75, 30, 95)
    arc(parts["left_brow"], -60, -12, -18, -6)
    arc(contours["left_upper_lid"], -50, -20, 0, -6)
    arc(contours["left_lower_lid"], -50, -20, 0, 4)
    if "left_iris" in contours:
        turn = torch.linspace(0, 6, len(contours["left_iris"]), dtype=points.dtype)
        points[contours["left_iris"]] = torch.stack([2 * turn.cos() - 35, 2 * turn.sin() - 1], -1)
    if "upper_inner_lip" in contours:
        arc(contours["upper_inner_lip"], -26, 26, 75, 0)
        arc(contours["lower_inner_lip"], -26, 26, 75, 0)
    arc(contours["upper_lip"], -30, 30, 75, -8)
    arc(contours["lower_lip"], -30, 30, 75, 11)

    # The rest are scattered, on the image's left or, if they are their own mirror image, on the midline.
    generator, mirror = torch.Generator().manual_seed(0), markup.mirror_order
    for index, partner in enumerate(mirror):
        if points[index].isfinite().all():
            continue
        if points[partner].isfinite().all():
            points[index] = points[partner] * torch.tensor([-1, 1])
            continue
        across, down = torch.rand(2, generator=generator).tolist()
        if index in parts["nose"]:
            x, y = -4 - 14 * across, 50 - 45 * down**2
        elif index in markup.outline:
            x, y = -85 - 20 * across, 60 - 150 * down
        else:
            x, y = -35 - 20 * across, 20 + 50 * down
        points[index] = points.new_tensor([x if partner != index else 0, y])
    points[markup.anchors["nose"], 1] = 50.0
    return points + torch.tensor([130, 110]), markup
