"""Points around a face that carry the forehead and the background along with it."""

import torch
from torch import Tensor

from facegp.geometry.markup import Markup
from facegp.geometry.mesh import surround
from facegp.geometry.similarity import Similarity
from facegp.synthesis.curves import level_axes

RING = 12
# With the outer eye corners at (0, 0) and (1, 0): two temples, then the hairline.
CROWN = ((-0.18, -0.55), (1.18, -0.55), (0.05, -0.85), (0.95, -0.85))
HIGHEST_BROW = -0.6


def backdrop(shapes: Tensor, markup: Markup) -> Tensor:
    """Points [1 + V, K, 2] around shapes [1 + V, M, 2], the source first. The last `RING` are a ring.

    The ring moves rigidly, so the background turns and scales with the face and does not twist. Where
    the markup stops at the brows, temples go with the sides of the face and a hairline with the eyes.
    """
    source = shapes[0]
    rigid = Similarity.between(source, shapes)
    ring = rigid(surround(source, RING)[-RING:])

    eyes = markup.anchor_points(shapes)[:, :2]
    axes, size = level_axes(eyes[0, 0], eyes[0, 1])
    if ((source - eyes[0, 0]) @ axes[:, 1]).amin() < size * HIGHEST_BROW or not markup.outline:
        return ring
    crown = eyes[0, 0] + size * source.new_tensor(CROWN) @ axes.T
    outline = shapes[:, markup.outline]
    sides = outline[:, (crown[:2, None] - outline[0]).square().sum(-1).argmin(1)]
    leaders = torch.cat([(sides + eyes) / 2, eyes], 1)
    return torch.cat([leaders + rigid.turn(crown - leaders[0]), ring], 1)
