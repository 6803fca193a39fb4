"""Everything that is needed to fit one person."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from torch import Tensor

from facegp.geometry.markup import Markup
from facegp.models.appearance import Appearance
from facegp.models.attachment import Attachment
from facegp.models.calibration import Calibration
from facegp.models.descent import Descent
from facegp.models.descriptor import Descriptor
from facegp.models.shape import ShapeModel, basis
from facegp.models.shape3d import Shape3D
from facegp.tensors import Movable


@dataclass(frozen=True)
class PersonModel(Movable):
    """A mixture of V active appearance models, one for each view, over the prior's N landmarks."""

    markup: Markup  # of those landmarks
    shape: ShapeModel
    anchors: Tensor  # [V, 5, 2], where the detector puts them on each view's mean shape
    descriptor: Descriptor
    appearance: list[Appearance]  # for each level
    typical: list[Tensor]  # for each level, other people's templates [V, K, D]; or none
    shape3d: Shape3D
    reach: Tensor  # [2, 2], the least and the most (yaw, pitch) that the prior knows, in degrees
    calibration: Calibration | None
    attachment: Attachment | None  # the user's Q points, unless they are the landmarks themselves
    habits: Tensor | None  # [V, Q, 2], how the user's points depart from the attachment at each view
    detail: Appearance | None  # around the user's points, at the finest level
    framing: float  # the references' face-frame unit, as a share of their shorter side
    recipe: dict[str, Any]  # how the descriptor was configured

    @property
    def size(self) -> int:
        """The number of points in a result, Q."""
        return self.markup.size if self.attachment is None else len(self.attachment.weights)

    @cached_property
    def mean_basis(self) -> Tensor:
        """[N, 2, 4 + P], how the parameters move the first view's mean shape."""
        return basis(self.shape.means[0], self.shape.modes[0])

    @cached_property
    def descents(self) -> list[Descent]:
        levels = zip(self.appearance, self.descriptor.samplers, strict=True)
        return [Descent.of(appearance, sampler, self.mean_basis) for appearance, sampler in levels]

    @cached_property
    def detail_descent(self) -> Descent | None:
        if self.detail is None:
            return None
        return Descent.of(self.detail, self.descriptor.samplers[-1], self.mean_basis)
