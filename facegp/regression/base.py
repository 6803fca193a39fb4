"""The interface that every regressor has."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor, nn

from facegp.errors import InputError


@dataclass(frozen=True)
class Prediction:
    """A Gaussian for each coordinate of a label that someone would give, so its noise is included."""

    mean: Tensor  # [B, D]
    variance: Tensor  # [B, D]


class Regressor(nn.Module, ABC):
    """A map between vectors whose coordinate i is the same point's same axis in both.

    What `fit` learns belongs in buffers and parameters, registered empty by the constructor.
    """

    @abstractmethod
    def fit(self, inputs: Tensor, targets: Tensor, observed: Tensor, people: Tensor) -> Self:
        """Learn from inputs [M, D] and targets [M, D], and leave the parameters frozen.

        `observed` [M, D] is false for hidden targets, whose values are ignored. Rows with the same number
        in `people` [M] show the same person. A coordinate that is never observed is predicted not to move.
        """

    @abstractmethod
    def forward(self, inputs: Tensor) -> Prediction:
        """Predict from inputs [B, D], differentiably and in their type."""

    @torch.inference_mode(False)
    def restore(self, state: dict[str, Tensor]) -> Self:
        """Become a copy of the regressor, configured like this one, whose `state_dict` this is."""
        if different := sorted(self.state_dict().keys() ^ state.keys()):
            raise mismatch(self, different[0])
        for name, value in state.items():
            path, _, attribute = name.rpartition(".")
            owner, copy = self.get_submodule(path), value.detach().clone()
            is_parameter = isinstance(getattr(owner, attribute), nn.Parameter)
            setattr(owner, attribute, nn.Parameter(copy) if is_parameter else copy)
        return self.requires_grad_(False)


def mismatch(regressor: Regressor, entry: str) -> InputError:
    return InputError(
        f"the saved regressor does not match this {type(regressor).__name__} (they differ in {entry}); "
        "configure it as it was trained, or train again"
    )


def check_examples(inputs: Tensor, targets: Tensor, observed: Tensor, people: Tensor) -> None:
    """Refuse what `Regressor.fit` cannot learn from."""
    alike = inputs.shape == targets.shape == observed.shape
    if inputs.ndim != 2 or not alike or people.shape != inputs.shape[:1]:
        shapes = ", ".join(str(list(tensor.shape)) for tensor in (inputs, targets, observed, people))
        raise ValueError(f"expected inputs, targets and observed [M, D] and people [M], got {shapes}")
    if not inputs.numel():
        raise InputError("a regressor has no examples to learn from; label at least one person in each view")
    if not (inputs.isfinite().all() and targets[observed].isfinite().all()):
        raise InputError("a regressor's examples hold NaN or infinity; mark such points as hidden")


def check_query(inputs: Tensor, size: int) -> None:
    """Refuse inputs that are not [B, size]. A regressor that is not fitted has a size of 0."""
    if not size:
        raise RuntimeError("the regressor must be fitted or restored before it predicts")
    if inputs.ndim != 2 or inputs.shape[1] != size:
        raise ValueError(f"expected inputs [B, {size}], got {list(inputs.shape)}")
