"""Where features are read: in parts around the landmarks, or over the whole mesh.

A sampler reads K regions of G places each. A region can move in L ways, its motions, and the fitter
works out how those follow from the shape's parameters.
"""

from abc import ABC, abstractmethod
from copy import deepcopy
from typing import Self

import torch
from torch import Tensor, nn

from facegp.geometry.mesh import barycentric_maps, signed_areas, triangulate
from facegp.geometry.similarity import Similarity
from facegp.geometry.warp import ReferenceFrame, rasterise
from facegp.models import chip


class Sampler(nn.Module, ABC):
    """Reads the chip's features after they are halved `octave` times."""

    def __init__(self, octave: int) -> None:
        super().__init__()
        self.octave = octave

    @property
    def pixel(self) -> float:
        """The side of a feature pixel, in face-frame units."""
        return 2**self.octave / chip.UNIT

    def over(self, shape: Tensor) -> Self:
        """This sampler, laid out over a mean shape [N, 2] in the face frame."""
        return self

    @abstractmethod
    def places(self, shapes: Tensor, frame: Similarity, nudge: Tensor | None = None) -> Tensor:
        """Where shapes [..., N, 2] that `frame` [...] moves are read: [..., K, G, 2].

        `nudge` [..., 2] shifts the pattern within its own layout, for derivatives.
        """

    @abstractmethod
    def steepest_descent(self, slopes: Tensor, basis: Tensor) -> Tensor:
        """Derivatives [K, n, 2, D] along x and y to derivatives [K, n, L, D] along the motions.

        `basis` [N, 2, P] is how the parameters move the mean shape.
        """

    @abstractmethod
    def motions(self, shapes: Tensor, basis: Tensor, mean_basis: Tensor) -> Tensor:
        """How each parameter moves each region, [m, K, L, P], given how it moves shapes [m, N, 2].

        That is `basis` [m, N, 2, P]. `mean_basis` is the one that `steepest_descent` was given.
        """


class Parts(Sampler):
    """A square grid of `side`² places around each landmark, which shifts with it: K = N and L = 2."""

    spread: Tensor

    def __init__(self, octave: int, side: int, radius: float) -> None:
        super().__init__(octave)
        steps = torch.linspace(-radius, radius, side)
        offsets = torch.cartesian_prod(steps, steps).flip(1)
        turned = offsets.flip(1) * torch.tensor([-1, 1])
        # One product takes (x, y, the frame's gain) to all of a part's places.
        rows = [torch.eye(2).repeat(1, side**2), offsets.view(1, -1), turned.view(1, -1)]
        self.register_buffer("spread", torch.cat(rows), persistent=False)

    def places(self, shapes: Tensor, frame: Similarity, nudge: Tensor | None = None) -> Tensor:
        centres = frame(shapes if nudge is None else shapes + nudge[..., None, :])
        gains = frame.gain[..., None, :].expand_as(centres)
        return (torch.cat([centres, gains], -1) @ self.spread).unflatten(-1, (-1, 2))

    def steepest_descent(self, slopes: Tensor, basis: Tensor) -> Tensor:
        return slopes

    def motions(self, shapes: Tensor, basis: Tensor, mean_basis: Tensor) -> Tensor:
        return basis


class Holistic(Sampler):
    """Every feature pixel inside the mean shape, through the piecewise-affine warp: K = 1 and L = P."""

    weights: Tensor  # [G, N], barycentric
    weight_slopes: Tensor  # [2, G, N], their derivatives along x and y
    stretch: Tensor  # [N, 2, N], from a shape to the warp's mean derivative around each landmark

    def over(self, shape: Tensor) -> Self:
        shape = shape.detach()
        pixels = (shape - shape.amin(0)) / self.pixel
        width, height = (pixels.amax(0).ceil().long() + 1).tolist()
        triangles = triangulate(pixels)
        frame = ReferenceFrame.of(pixels, triangles, (height, width))
        corners = torch.nn.functional.one_hot(triangles, len(shape)).to(shape.dtype)
        slopes = barycentric_maps(shape, triangles)[..., :2].mT @ corners  # [T, 2, N]
        shares = corners.sum(1).T * signed_areas(shape, triangles).abs()
        shares = shares / shares.sum(1, keepdim=True).clamp_min(1e-12)
        cover = rasterise(pixels[None], triangles, (height, width))[0, frame.mask]

        laid = deepcopy(self)
        laid.register_buffer("weights", frame.weights, persistent=False)
        laid.register_buffer("weight_slopes", slopes[cover].transpose(0, 1).contiguous(), persistent=False)
        laid.register_buffer("stretch", torch.einsum("nt,tjm->njm", shares, slopes), persistent=False)
        return laid

    def places(self, shapes: Tensor, frame: Similarity, nudge: Tensor | None = None) -> Tensor:
        coordinates = frame(shapes).mT.contiguous()  # so that the batch is one wide product
        places = coordinates @ self.weights.T
        if nudge is not None:
            slopes = (coordinates @ self.weight_slopes.flatten(0, 1).T).unflatten(-1, (2, -1))
            places = places + (slopes * nudge[..., None, :, None]).sum(-2)
        return places.mT[..., None, :, :]

    def steepest_descent(self, slopes: Tensor, basis: Tensor) -> Tensor:
        jacobian = torch.einsum("gn,njp->pjg", self.weights, basis)
        by_channel = slopes.unflatten(-1, (-1, len(self.weights)))
        return torch.einsum("knjcg,pjg->knpcg", by_channel, jacobian).flatten(-2)

    def motions(self, shapes: Tensor, basis: Tensor, mean_basis: Tensor) -> Tensor:
        """Composition to first order (Matthews and Baker 2004): undo the warp's stretch at each landmark."""
        stretches = shapes.mT.contiguous() @ self.stretch.flatten(0, 1).T
        (a, b), (c, d) = (axis.view(len(shapes), -1, 2, 1).unbind(2) for axis in stretches.unbind(1))
        determinant = (a * d - b * c).clamp_min(0.25)  # a folding mesh would otherwise explode
        x, y = (basis / determinant[..., None]).unbind(2)
        unwarped = torch.stack([d * x - b * y, a * y - c * x], 2).flatten(1, 2)
        columns = mean_basis.flatten(0, 1)
        gram = columns.T @ columns
        gram = gram + torch.diag_embed(1e-5 * gram.diagonal() + 1e-12)
        return (torch.linalg.solve_ex(gram, columns.T).result @ unwarped)[:, None]
