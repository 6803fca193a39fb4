"""Dataclasses of tensors that can be moved, indexed and joined as one."""

from collections.abc import Callable, Sequence
from dataclasses import fields, is_dataclass
from functools import cache
from typing import Any, Self

import torch
from torch import Tensor, nn


def map_tensors(function: Callable[..., Any], first: Any, *others: Any) -> Any:
    """Apply `function` to the matching tensors or modules of nested dataclasses, sequences and dicts."""
    if isinstance(first, Tensor | nn.Module):
        return function(first, *others)
    if isinstance(first, list | tuple):
        return type(first)(map_tensors(function, *members) for members in zip(first, *others, strict=True))
    if isinstance(first, dict) and not others:
        return {key: map_tensors(function, member) for key, member in first.items()}
    if is_dataclass(first) and not isinstance(first, type):
        wholes = first, *others
        parts = {name: [getattr(whole, name) for whole in wholes] for name in _field_names(type(first))}
        return type(first)(**{name: map_tensors(function, *part) for name, part in parts.items()})
    return first


@cache
def _field_names(kind: type) -> list[str]:
    return [field.name for field in fields(kind) if field.init]


def joined(tensors: Sequence[Tensor]) -> Tensor:
    """`torch.cat`, which would copy a single tensor too."""
    return tensors[0] if len(tensors) == 1 else torch.cat(list(tensors))


class Movable:
    def to(self, target: torch.device | torch.dtype | str) -> Self:
        """Move to a device or floating-point type. Modules inside move in place, as they always do."""

        def move(leaf: Tensor | nn.Module) -> Tensor | nn.Module:
            whole_numbers = isinstance(leaf, Tensor) and not leaf.is_floating_point()
            return leaf if whole_numbers and isinstance(target, torch.dtype) else leaf.to(target)

        return map_tensors(move, self)


class Batch(Movable):
    """A dataclass whose tensors all share their leading dimensions."""

    def __getitem__(self, index: Any) -> Self:
        return map_tensors(lambda tensor: tensor[index], self)

    @classmethod
    def cat(cls, members: Sequence[Self]) -> Self:
        return map_tensors(lambda *tensors: joined(tensors), *members)

    def put(self, index: Tensor, other: Self) -> Self:
        """A copy in which `other` takes the places `index` [n]."""
        return map_tensors(lambda old, new: old.index_copy(0, index, new), self, other)
