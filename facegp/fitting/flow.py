"""Carrying landmarks to a frame by its pixels alone, from how they look in the frames around it.

This is Lucas and Kanade's (1981) alignment of a patch at each landmark, after one of the whole face. It
takes a fifth of a fit's time, and says whether the frame holds anything that its neighbours do not explain.
"""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import grid_sample

from facegp.fitting.solver import damped_step, mixed
from facegp.geometry.markup import Markup
from facegp.models import chip
from facegp.models.chip import Chips
from facegp.models.shape import basis

SIDE = 64  # of the chips that patches are read from, in pixels
PATCH, SPACING = 7, 0.03  # places along a patch, and the face-frame units between them
UNIT = 2 * chip.UNIT / chip.SIDE  # on a chip's grid
FAINT = 0.3  # of the mean patch's contrast, which a plain patch is taken to have
NOISE = 0.015  # of the mean patch's contrast, which no alignment explains
TELLING = 3  # so many of the worst patches decide whether a frame is explained


@dataclass(frozen=True)
class Flow:
    tolerance: float  # the share of those patches' contrast that may be left unexplained
    freedom: float  # a landmark's deviation from the whole face's motion, in face-frame units
    reach: float  # the most that it may deviate

    def __call__(
        self, chips: Chips, shapes: Tensor, expected: Tensor, markup: Markup
    ) -> tuple[Tensor, Tensor]:
        """Move landmarks [F, N, 2], in the images' pixels, to where the chips show the `expected` patches.

        Returns them, and whether the patches there are as expected [F].
        """
        template, slopes = _centred(expected[:, 1:-1, 1:-1]), _slopes(expected)
        hessians = (slopes[:, :, None] * slopes[:, None]).sum(3).permute(0, 3, 1, 2)
        contrast = template.square().mean(1)
        usual = contrast.mean(1, keepdim=True) + 1e-7

        def linearised(places: Tensor) -> tuple[Tensor, Tensor]:
            residuals = _centred(_read(chips, places, PATCH - 2)) - template
            precision = 1 / (residuals.square().mean(1) + NOISE * usual)[..., None]
            return precision * (slopes * residuals[:, None]).sum(2).mT, precision[..., None] * hessians

        places, inner = chips.to_image.inverse()(shapes), torch.tensor(markup.inner, device=shapes.device)
        motions = basis(places, places.new_zeros(*places.shape, 0))
        places = places + _rigid_step(*linearised(places[:, inner]), motions, inner)
        gradients, curvatures = linearised(places[:, inner])
        rigid, variance = _rigid_step(gradients, curvatures, motions, inner), (self.freedom * UNIT) ** 2
        gradients = gradients + (curvatures * rigid[:, inner, None]).sum(-1)
        own = damped_step(variance * gradients, variance * curvatures)

        places = (places + rigid).index_add(1, inner, own)
        found = _read(chips, places[:, inner], PATCH - 2)
        unexplained = (_centred(found) - template).square().mean(1) / (contrast + FAINT * usual)
        worst = unexplained.topk(TELLING).values.mean(1)
        explained = (worst < self.tolerance) & (own.norm(dim=-1).amax(1) < self.reach * UNIT)
        return chips.to_image(places), explained


def patches(chips: Chips, shapes: Tensor, markup: Markup) -> Tensor:
    """The pixels [F, PATCH, PATCH, n] around the inner ones of landmarks [F, N, 2] in the images.

    The outline has none, as half of each would show the background.
    """
    return _read(chips, chips.to_image.inverse()(shapes[:, markup.inner]), PATCH)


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


def _slopes(values: Tensor) -> Tensor:
    """[F, 2, s², n], along the grid's x and y, inside patches [F, s + 2, s + 2, n]."""
    differences = values[:, 1:-1, 2:] - values[:, 1:-1, :-2], values[:, 2:, 1:-1] - values[:, :-2, 1:-1]
    return torch.stack([_centred(each) for each in differences], 1) / (2 * SPACING * UNIT)


def _rigid_step(gradients: Tensor, hessians: Tensor, motions: Tensor, inner: Tensor) -> Tensor:
    """The Gauss-Newton step [F, N, 2] along motions [F, N, 2, 4], from the `inner` landmarks' quadratics."""
    seen = motions.index_select(1, inner)
    curved, flat = mixed(hessians, seen).flatten(1, 2), seen.flatten(1, 2)
    system = flat.mT @ curved + 1e-3 * torch.eye(4, dtype=flat.dtype, device=flat.device)
    amounts = torch.linalg.solve_ex(system, flat.mT @ gradients.flatten(1)[..., None]).result
    return -(motions.flatten(1, 2) @ amounts).view(motions.shape[:-1])
