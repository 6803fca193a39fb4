"""A person's synthetic views, and the features on them."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from facegp.enrolment.references import Portrait
from facegp.geometry.markup import Markup
from facegp.geometry.similarity import Similarity
from facegp.models import chip
from facegp.prior import Prior
from facegp.synthesis.faps import displacements, supports_expressions
from facegp.synthesis.rendering import render_views
from facegp.synthesis.textures import Textures

NEARNESS = 0.1  # a reference this much further from a view than another has about a third of its say


@dataclass(frozen=True)
class Views:
    shapes: Tensor  # [V + E, N, 2]
    posed: list[Tensor]  # for each level, jets [V, K, 3, D]
    expressive: list[Tensor]  # for each level, jets [E, K, 3, D] of frontal expressions
    detail: Tensor | None  # jets [V, Q, 3, D] at the attached points, at the finest level


def nearness(shapes: Tensor, means: Tensor) -> Tensor:
    """The share [R, V] that each reference's shape [R, N, 2] has in each view [V, N, 2]."""
    distances = (shapes[:, None] - means).square().sum(-1).mean(-1).add(1e-12).sqrt()
    return (-distances / NEARNESS).softmax(0)


def expression_moves(shape: Tensor, markup: Markup, expressions: Sequence[Tensor]) -> Tensor:
    """How a frontal shape [N, 2] moves, [E, N, 3]. A markup that cannot make expressions has none."""
    if not expressions or not supports_expressions(markup):
        return shape.new_zeros(0, len(shape), 3)
    return displacements(shape, markup, torch.stack(list(expressions)))


def render_chips(
    pixels: Tensor, source: Tensor, shapes: Tensor, markup: Markup, textures: Textures | None = None
) -> Tensor:
    """A chip [C, S, S] with landmarks [N, 2] on its grid, drawn in shapes [V, N, 2]: [V, C, S, S]."""
    to_pixels = chip.grid_to_pixels(source)
    targets = to_pixels(chip.face_to_grid(source)(shapes))
    return render_views(pixels, to_pixels(source), targets, markup, (chip.SIDE, chip.SIDE), textures)


def rendered_frames(shapes: Tensor) -> Similarity:
    """[V], from the face frame to the grids of `render_chips`."""
    frame = chip.face_to_grid(shapes)
    return Similarity(frame.gain.expand(len(shapes), 2), frame.shift.expand(len(shapes), 2))


def synthesise(
    prior: Prior,
    portraits: Sequence[Portrait],
    shares: Tensor,
    means: Tensor,
    moves: Tensor,
    textures: Textures,
    points: Tensor | None,
) -> Views:
    """Render each reference at the poses `means` [V, N, 2] and the expressions `moves` [E, N, 2].

    The features are averaged over the references by their `shares` [R, V]. `points` [V, Q, 2] get details.
    """
    descriptor, shapes = prior.descriptor, torch.cat([means, means[0] + moves])
    shares = torch.cat([shares, shares[:, :1].expand(-1, len(moves))], 1)

    maps: list[Tensor] = []
    for portrait, share in zip(portraits, shares[..., None, None, None], strict=True):
        source = portrait.chip.pixels[0], portrait.shape
        rendered = [render_chips(*source, means, prior.markup)]
        rendered += [render_chips(*source, shapes[len(means) :], prior.markup, textures)]
        own = [share * level for level in descriptor(torch.cat(rendered))]
        maps = [total + level for total, level in zip(maps, own, strict=True)] if maps else own

    frames, count = rendered_frames(shapes), len(means)
    jets = [descriptor.jets(level, features, shapes, frames) for level, features in enumerate(maps)]
    detail = None
    if points is not None and jets[-1].shape[1] == prior.markup.size:
        detail = descriptor.jets(-1, maps[-1][:count], points, frames[:count])
    return Views(shapes, [level[:count] for level in jets], [level[count:] for level in jets], detail)
