"""Making batches of things that come one at a time."""

import math
import warnings
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import fields, is_dataclass
from typing import Any, TypeVar

import torch
from torch import Tensor

from facegp.tensors import map_tensors

Member = TypeVar("Member")
Result = TypeVar("Result")

# `vmap` loops over an operator that it cannot batch, which is right, and nothing that a user can mend.
warnings.filterwarnings("ignore", "There is a performance drop because we have not yet implemented")


def in_batches(
    members: Iterable[Member], weight: Callable[[Member], float], heaviest: float, most: float = math.inf
) -> Iterator[list[Member]]:
    """Consecutive members, at `most` so many at a time, and together no heavier than allowed unless alone."""
    batch: list[Member] = []
    held = 0.0
    for member in members:
        if batch and (len(batch) == most or held + weight(member) > heaviest):
            yield batch
            batch, held = [], 0
        batch.append(member)
        held += weight(member)
    if batch:
        yield batch


def in_slices(function: Callable[[slice], Result], count: int, most: int) -> list[Result]:
    """`function` on consecutive slices of range(count). They shrink whenever a GPU runs out of memory."""
    results: list[Result] = []
    first = 0
    while first < count:
        most = min(most, count - first)
        try:
            results.append(function(slice(first, first + most)))
            first += most
        except torch.OutOfMemoryError:
            if not (most := most // 2):
                raise
    return results


def grouped(keys: Iterable[Hashable]) -> list[list[int]]:
    """The places of each distinct key."""
    places: dict[Hashable, list[int]] = {}
    for index, key in enumerate(keys):
        places.setdefault(key, []).append(index)
    return list(places.values())


def for_each(function: Callable[..., Result], *arguments: Sequence[Any]) -> list[Result]:
    """`list(map(function, *arguments))`, in which calls that differ only in tensors' values are one batch.

    So what is written for one person serves many. The rules of `torch.vmap` apply to `function`.
    """
    calls, results = list(zip(*arguments, strict=True)), dict[int, Result]()
    layouts = (tuple((x.shape, x.dtype) if isinstance(x, Tensor) else x for x in _leaves(c)) for c in calls)
    for group in grouped(layouts):
        alike = [calls[index] for index in group]
        results |= zip(group, _batched(function, alike) if alike[1:] else [function(*alike[0])], strict=True)
    return [results[index] for index in range(len(calls))]


def _batched(function: Callable[..., Result], calls: list[tuple]) -> list[Result]:
    result = None

    def on_tensors(*tensors: Tensor) -> list[Tensor]:
        nonlocal result
        return _tensors(result := function(*_refilled(calls[0], tensors)))

    outputs = torch.vmap(on_tensors)(*map(torch.stack, zip(*map(_tensors, calls), strict=True)))
    return [_refilled(result, own) for own in zip(*outputs, strict=True)]


def _leaves(value: Any) -> list[Any]:
    if is_dataclass(value):
        value = [getattr(value, field.name) for field in fields(value)]
    elif isinstance(value, dict):
        value = list(value.values())
    return [leaf for part in value for leaf in _leaves(part)] if isinstance(value, list | tuple) else [value]


def _tensors(value: Any) -> list[Tensor]:
    return [leaf for leaf in _leaves(value) if isinstance(leaf, Tensor)]


def _refilled(value: Any, tensors: Iterable[Tensor]) -> Any:
    supply = iter(tensors)
    return map_tensors(lambda leaf: next(supply) if isinstance(leaf, Tensor) else leaf, value)
