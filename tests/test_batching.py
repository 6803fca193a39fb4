import random
from dataclasses import dataclass
from itertools import pairwise

import pytest
import torch
from torch.testing import assert_close

from facegp.batching import for_each, in_batches


@dataclass(frozen=True)
class Line:
    points: torch.Tensor
    scale: float
    shift: torch.Tensor | None = None


def moved(line, gain):
    points = line.points * line.scale * gain
    return Line(points if line.shift is None else points + line.shift, line.scale)


def test_for_each_is_map_with_one_call_for_each_layout():
    torch.manual_seed(0)
    layouts = [(3, 1.0, False), (4, 1.0, False), (3, 2.0, False), (3, 1.0, True)] * 3 + [(9, 1.0, True)]
    lines = [Line(torch.rand(n, 2), scale, torch.rand(2) if shift else None) for n, scale, shift in layouts]
    gains, calls = torch.rand(len(lines), requires_grad=True), []
    found = for_each(lambda *arguments: calls.append(1) or moved(*arguments), lines, gains.unbind())
    expected = list(map(moved, lines, gains))
    assert len(calls) == 5
    assert_close([(x.points, x.scale) for x in found], [(x.points, x.scale) for x in expected])
    assert_close(
        *(torch.autograd.grad(sum(x.points.sum() for x in each), gains) for each in (found, expected))
    )


@pytest.mark.parametrize("seed", range(10))
def test_batches_keep_the_order_and_are_as_full_as_their_limits_allow(seed):
    weights = random.Random(seed).choices([0, 1, 2, 5, 30], k=60)
    batches = list(in_batches(weights, float, 10, most=4))
    assert [weight for batch in batches for weight in batch] == weights
    assert all(len(batch) == 1 or (sum(batch) <= 10 and len(batch) <= 4) for batch in batches)
    assert all(len(a) == 4 or sum(a) + b[0] > 10 for a, b in pairwise(batches))
