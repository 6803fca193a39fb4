"""Several people's models, so that all their faces are fitted as one batch."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar

import torch
from torch import Tensor

from facegp.batching import for_each
from facegp.errors import InputError
from facegp.models.person import PersonModel
from facegp.tensors import Batch, map_tensors

Result = TypeVar("Result", bound=Batch)

OWN_FIELDS = ("shape", "anchors", "shape3d", "attachment", "habits")  # the prior gives the rest
OWN_PROPERTIES = ("descents", "detail_descent")  # which stand for the appearance, and are slow to make
MOST_REPEATS = 6  # so many needless fits cost about as much as a further batch


@dataclass(frozen=True)
class Cohort:
    """Who is sought in each of B images. The models must be of one `kind`."""

    models: list[PersonModel]
    person: Tensor  # [B], an index into the models

    @classmethod
    def of(cls, models: Sequence[PersonModel]) -> Self:
        """From the model for each image."""
        distinct = {id(model): model for model in models}
        if len({kind(model) for model in distinct.values()}) > 1:
            raise InputError(
                "models that are fitted together must come from one prior and give as many points"
            )
        numbers = {key: number for number, key in enumerate(distinct)}
        person = torch.tensor([numbers[id(model)] for model in models], device=models[0].anchors.device)
        return cls(list(distinct.values()), person)

    @property
    def first(self) -> PersonModel:
        """It stands for all in what they share, such as the descriptor."""
        return self.models[0]

    def __getitem__(self, images: Any) -> Self:
        return type(self)(self.models, self.person[images])

    def map(self, function: Callable[..., Result], *batches: Any, appearance: bool = True) -> Result:
        """`function(model, *batches)`, in which each of the batches' B members meets its own model.

        Stacking the models' `appearance` takes a while, and a function that needs none may go without.
        """
        present, row, counts = self.person.unique(return_inverse=True, return_counts=True)
        if len(present) == 1:
            return function(self.models[int(present)], *batches)
        order, sizes = row.argsort(stable=True), counts.tolist()
        members = [
            _members(batches, own, width)
            for own, width in zip(order.split(sizes), _widths(sizes), strict=True)
        ]
        names = OWN_FIELDS + (OWN_PROPERTIES if appearance else ())
        parts = [{name: getattr(self.models[index], name) for name in names} for index in present.tolist()]
        results = for_each(lambda own, theirs: function(self._with(own), *theirs), parts, members)
        return results[0].cat([own[:size] for own, size in zip(results, sizes, strict=True)])[order.argsort()]

    def _with(self, parts: dict[str, Any]) -> PersonModel:
        model = replace(self.first, appearance=[], detail=None)
        vars(model).update(parts)  # where fields and cached properties both live
        return model


def kind(model: PersonModel) -> Hashable:
    """Equal for models that may share a cohort: they come from one prior, and give as many points."""
    return (
        id(model.descriptor),
        id(model.calibration),
        len(model.typical),
        model.size,
        model.attachment is None,
    )


def _widths(counts: list[int]) -> list[int]:
    """Each count, raised to a larger one that is near, since only equal ones make one batch."""
    widths, width = {}, max(counts)
    for count in sorted(counts, reverse=True):
        widths[count] = width = width if width - count <= MOST_REPEATS else count
    return [widths[count] for count in counts]


def _members(batches: Any, chosen: Tensor, width: int) -> Any:
    """The `chosen` members, and the last of them again until there are `width`."""
    index = chosen[torch.arange(width, device=chosen.device).clamp_max(len(chosen) - 1)]
    return map_tensors(lambda tensor: tensor.index_select(0, index), batches)
