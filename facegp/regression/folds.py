"""Splitting rows by person, so that nobody is on both sides."""

import torch
from torch import Tensor


def held_out_folds(people: Tensor, count: int) -> list[Tensor]:
    """Masks [M] of the rows that each of at most `count` folds holds out. One person makes no folds."""
    names, numbers = people.unique(return_inverse=True)
    count = min(count, len(names))
    return [numbers % count == fold for fold in range(count)] if count > 1 else []


def sample_people(people: Tensor, limit: int) -> Tensor:
    """The indices of at most `limit` rows: those of some people, chosen by a fixed shuffle.

    Nobody takes more than a twentieth of the limit while the others have rows to give.
    """
    names, numbers = people.unique(return_inverse=True)
    generator = torch.Generator().manual_seed(0)
    turn = torch.randperm(len(names), generator=generator).to(people.device)[numbers]
    rows = torch.randperm(len(people), generator=generator).to(people.device)
    rows = rows[turn[rows].argsort(stable=True)]
    earlier_rows = torch.arange(len(rows), device=rows.device) - torch.searchsorted(turn[rows], turn[rows])
    return rows[(earlier_rows // max(limit // 20, 1)).argsort(stable=True)[:limit]].sort().values
