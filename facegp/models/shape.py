"""A person's shapes: a linear model for each view."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from facegp.geometry.similarity import Similarity

OFF_MODEL = 0.01  # the deviation of a fitted point from another view's model, in face-frame units


@dataclass(frozen=True)
class ShapeModel:
    """Shapes mean + modes·weights in the face frame, with weights ~ N(0, 1)."""

    means: Tensor  # [V, N, 2]
    modes: Tensor  # [V, N, 2, P]

    def __call__(self, view: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
        """For views [...] and weights [..., P], the shapes [..., N, 2] and their `basis`."""
        modes = self.modes.index_select(0, view.flatten()).unflatten(0, view.shape)
        change = (weights[..., None, :] @ modes.flatten(-3, -2).mT).view(modes.shape[:-1])
        shapes = self.means[view] + change
        return shapes, basis(shapes, modes)

    def project(self, shapes: Tensor) -> tuple[Similarity, Tensor, Tensor]:
        """Explain shapes [F, N, 2] by each view: frames [F, V], weights [F, V, P] and costs [F, V]."""
        to_model = Similarity.between(shapes[:, None], self.means)
        departures = (to_model(shapes[:, None]) - self.means).flatten(2).transpose(0, 1)
        weights = departures @ self._reading
        explained = (weights * (departures @ self.modes.flatten(1, 2))).sum(-1)
        costs = (departures.square().sum(-1) - explained) / (2 * OFF_MODEL**2)
        return to_model.inverse(), weights.transpose(0, 1), costs.T

    @cached_property
    def _reading(self) -> Tensor:
        """[V, 2N, P], from a departure to its most probable weights."""
        modes = self.modes.flatten(1, 2)
        ridge = OFF_MODEL**2 * torch.eye(modes.shape[-1], dtype=modes.dtype, device=modes.device)
        return torch.linalg.solve_ex(modes.mT @ modes + ridge, modes.mT).result.mT


def basis(shapes: Tensor, modes: Tensor) -> Tensor:
    """How shapes [..., N, 2] move with a similarity's gain and shift, then the modes: [..., N, 2, 4 + P]."""
    x, y = shapes.unbind(-1)
    zero, one = torch.zeros_like(x), torch.ones_like(x)
    rigid = torch.stack([x, -y, one, zero, y, x, zero, one], -1).unflatten(-1, (2, 4))
    return torch.cat([rigid, modes], -1)
