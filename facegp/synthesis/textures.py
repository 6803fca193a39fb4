"""Mean textures for what a photo does not show."""

from dataclasses import dataclass
from typing import Any, Self

from torch import Tensor


@dataclass(frozen=True)
class Textures:
    """Colours in 0..1 of an average face. Columns run from corner to corner, and rows from rim to rim."""

    teeth: Tensor  # [3, h, w], between the lips of a smile
    cavity: Tensor  # [3, h, w], the same without the teeth
    lid: Tensor  # [3, h, w], the upper lid on the image's left, down to its lashes
    skin: Tensor  # [3], the cheeks of the same face, against which the others are matched to a person

    def to(self, *target: Any) -> Self:
        """Move to a device or floating-point type."""
        return type(self)(*(texture.to(*target) for texture in vars(self).values()))

    def grey(self, count: int) -> Self:
        """The textures with their luma in each of `count` channels."""
        luma = self.skin.new_tensor([0.299, 0.587, 0.114]).expand(count, 3)
        return type(self)(*((luma @ t.reshape(3, -1)).view(count, *t.shape[1:]) for t in vars(self).values()))
