"""Carrying landmarks to a frame by its pixels alone, from how they look in the frames around it.

This is Lucas and Kanade's (1981) alignment, with a patch at each of the n inner landmarks. It takes a fifth
of a fit's time, and says whether the frame holds anything that its neighbours do not explain.
"""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import grid_sample

from facegp.fitting.solver import damped_step, mixed
from facegp.geometry.markup import Markup
from facegp.geometry.similarity import align
from facegp.models import chip
from facegp.models.chip import Chips
from facegp.models.shape import basis

SIDE = 64  # of the chips that patches are read from, in pixels
PATCH, SPACING = 7, 0.03  # places along a patch, and the face-frame units between them
UNIT = 2 * chip.UNIT / chip.SIDE  # on a chip's grid
# Shares of the mean patch's contrast: what no alignment explains, and what a plain patch is taken to have.
NOISE, FAINT = 0.015, 0.3
TELLING = 3  # so many of the worst patches decide whether a frame is explained


@dataclass(frozen=True)
class Neighbour:
    shapes: Tensor  # [F, N, 2], in pixels
    patches: Tensor  # [F, PATCH, PATCH, n]


@dataclass(frozen=True)
class Flow:
    tolerance: float  # the share of those patches' contrast that may be left unexplained
    freedom: float  # a landmark's deviation from where its neighbours put it, in face-frame units
    reach: float  # the most that it may deviate

    def __call__(
        self, chips: Chips, before: Neighbour, after: Neighbour, share: Tensor, markup: Markup
    ) -> tuple[Tensor, Tensor]:
        """The landmarks [F, N, 2] of frames that lie `share` [F] of the time between their neighbours.

        Also whether the neighbours explain the pixels there [F].
        """
        inner, share = torch.tensor(markup.inner, device=share.device), share[:, None]
        template = _Template(before.patches.lerp(after.patches, share[..., None, None]))
        places = chips.to_image.inverse()(before.shapes.lerp(after.shapes, share[..., None]))

        motions = basis(places, places.new_zeros(*places.shape, 0))
        for _ in range(2):  # the whole face
            residuals = template.residuals(chips, places[:, inner])
            rigid = _rigid_step(*template.quadratics(residuals), motions, inner)
            places = places + rigid
        residuals = residuals + template.change(rigid[:, inner])

        # How much further each part has come from one neighbour to the other: a blink keeps no even pace.
        start, end = (align(each.shapes[:, inner], places[:, inner]) for each in (before, after))
        difference = _centred((after.patches - before.patches)[:, 1:-1, 1:-1])
        effect = difference - template.change(end - start)
        lead = (residuals * effect).mean(1) / (effect.square().mean(1) + NOISE * template.usual)
        lead = (share + lead).clamp(0, 1) - share

        gradients, hessians = template.quadratics(residuals - lead[:, None] * effect)
        variance = (self.freedom * UNIT) ** 2
        own = damped_step(variance * gradients, variance * hessians)
        places = places.index_add(1, inner, own + lead[..., None] * (end - start))

        left = (template.residuals(chips, places[:, inner]) - lead[:, None] * difference).square().mean(1)
        worst = (left / (template.contrast + FAINT * template.usual)).topk(TELLING).values.mean(1)
        explained = (worst < self.tolerance) & (own.norm(dim=-1).amax(1) < self.reach * UNIT)
        return chips.to_image(places), explained


def patches(chips: Chips, shapes: Tensor, markup: Markup) -> Tensor:
    """The pixels [F, PATCH, PATCH, n] around the inner ones of landmarks [F, N, 2] in the images.

    The outline has none, as half of each would show the background.
    """
    return _read(chips, chips.to_image.inverse()(shapes[:, markup.inner]), PATCH)


class _Template:
    """The G values inside each of some patches [F, PATCH, PATCH, n], whose rims give their slopes."""

    def __init__(self, patches: Tensor) -> None:
        across, down = (
            patches[:, 1:-1, 2:] - patches[:, 1:-1, :-2],
            patches[:, 2:, 1:-1] - patches[:, :-2, 1:-1],
        )
        self.values = _centred(patches[:, 1:-1, 1:-1])  # [F, G, n]
        self.slopes = torch.stack([_centred(across), _centred(down)], 1) / (
            2 * SPACING * UNIT
        )  # [F, 2, G, n]
        self.hessians = (self.slopes[:, :, None] * self.slopes[:, None]).sum(3).permute(0, 3, 1, 2)
        self.contrast = self.values.square().mean(1)  # [F, n]
        self.usual = self.contrast.mean(1, keepdim=True) + 1e-7

    def residuals(self, chips: Chips, places: Tensor) -> Tensor:
        """[F, G, n], at places [F, n, 2] on the grid."""
        return _centred(_read(chips, places, PATCH - 2)) - self.values

    def change(self, moves: Tensor) -> Tensor:
        """Of the residuals, to first order, when the places move by [F, n, 2]."""
        return (self.slopes * moves.mT.contiguous()[:, :, None]).sum(1)

    def quadratics(self, residuals: Tensor) -> tuple[Tensor, Tensor]:
        """Each place's gradient [F, n, 2] and Hessian [F, n, 2, 2]. A patch that fits ill has little say."""
        precision = 1 / (residuals.square().mean(1) + NOISE * self.usual)[..., None]
        return precision * (self.slopes * residuals[:, None]).sum(2).mT, precision[..., None] * self.hessians


def _read(chips: Chips, places: Tensor, side: int) -> Tensor:
    """[F, side, side, n]. With the landmarks last, every sum over a patch is a wide one."""
    steps = (torch.arange(side, dtype=places.dtype, device=places.device) - (side - 1) / 2) * SPACING * UNIT
    offsets = torch.cartesian_prod(steps, steps).flip(1).repeat(1, places.shape[1])
    grid = (places.flatten(1)[:, None] + offsets).unflatten(-1, (-1, 2))
    values = grid_sample(chips.pixels, grid, padding_mode="border", align_corners=False)
    return values.view(len(places), side, side, -1)


def _centred(values: Tensor) -> Tensor:
    """[F, s, s, n] to [F, s², n], less each patch's mean, so that a flicker changes nothing."""
    return values.flatten(1, 2) - values.mean((1, 2))[:, None]


def _rigid_step(gradients: Tensor, hessians: Tensor, motions: Tensor, inner: Tensor) -> Tensor:
    """The Gauss-Newton step [F, N, 2] along motions [F, N, 2, 4], from the `inner` landmarks' quadratics."""
    seen = motions.index_select(1, inner)
    curved, flat = mixed(hessians, seen).flatten(1, 2), seen.flatten(1, 2)
    system = flat.mT @ curved + 1e-3 * torch.eye(4, dtype=flat.dtype, device=flat.device)
    amounts = torch.linalg.solve_ex(system, flat.mT @ gradients.flatten(1)[..., None]).result
    return -(motions.flatten(1, 2) @ amounts).view(motions.shape[:-1])
