"""What is learnt from other people: how faces move and look across pose and expression."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from facegp.geometry.markup import Markup
from facegp.models.appearance import Appearance, Subspace
from facegp.models.calibration import Calibration
from facegp.models.descriptor import Descriptor
from facegp.models.person import PersonModel
from facegp.models.shape import ShapeModel
from facegp.models.shape3d import Shape3D
from facegp.synthesis.poses import PoseRegression, ShapePairs
from facegp.tensors import Movable


@dataclass(frozen=True)
class Looks:
    """How real views differ from synthetic ones, at one level.

    A person's template is real + share·(their synthetic view − synthetic).
    """

    real: Tensor  # [V, K, 3, D], the mean jets of real views
    synthetic: Tensor  # [V, K, 3, D], and of synthetic ones
    share: Tensor  # [V, K], how much of what is particular in a synthetic view comes true
    gap: Subspace  # of real views about their person's template
    variety: Subspace  # of real views about `real`


@dataclass(frozen=True)
class ShapeStatistics:
    """In the face frame. The first view is the frontal one."""

    mean: Tensor  # [N, 2], of frontal faces
    displacements: Tensor  # [V, N, 2], from a frontal face to each view
    departures: Tensor  # [V, N, 2, P], modes of real shapes about the regressor's
    variety: Tensor  # [V, N, 2, P′], modes of real shapes about the view's mean
    unposing: Tensor  # [V, 2N], from a shape less `mean` to how much of each displacement it holds
    seen: Tensor  # [V, N], how far each point is in view: seldom hidden, and not turned away
    shape3d: Shape3D
    reach: Tensor  # [2, 2], the least and the most (yaw, pitch), in degrees


@dataclass(frozen=True)
class Prior(Movable):
    markup: Markup
    views: list[str]
    pairs: ShapePairs  # kept so that another regressor can be fitted
    regression: PoseRegression
    shapes: ShapeStatistics
    descriptor: Descriptor
    looks: list[Looks]  # for each level; none if the prior has seen no images
    anchor_offsets: Tensor  # [V, 5, 2], from the markup's anchors to the detector's
    calibration: Calibration | None
    relabel: bool  # whether users' labels follow other habits than the prior's, even in its markup
    recipe: dict[str, Any]  # how the regressor and the descriptor were configured

    def trust(self, regions: int) -> Tensor:
        """[V, K]: a part counts as often as it is seen."""
        seen = self.shapes.seen
        return seen if regions == self.markup.size else torch.ones_like(seen[:, :1]).expand(-1, regions)

    @cached_property
    def typical(self) -> PersonModel:
        """The model of nobody in particular, which finds the prior's landmarks on a reference."""
        shape = ShapeModel(self.shapes.mean + self.shapes.displacements, self.shapes.variety)
        return PersonModel(
            markup=self.markup,
            shape=shape,
            anchors=self.markup.anchor_points(shape.means) + self.anchor_offsets,
            descriptor=self.descriptor,
            appearance=[Appearance(at.real, at.variety, self.trust(at.real.shape[1])) for at in self.looks],
            typical=[],
            shape3d=self.shapes.shape3d,
            reach=self.shapes.reach,
            calibration=None,
            attachment=None,
            habits=None,
            detail=None,
            framing=0.0,
            recipe={key: value for key, value in self.recipe.items() if key != "regressor"},
        )
