"""Jitter goes, and real motion stays where and when it was."""

import pytest
import torch

from facegp.fitting.smoothing import JITTER, smooth

UNIT = 100.0


def smoothed(path, joined=None):
    """Of a point that moves along x."""
    points = torch.stack([path, torch.zeros_like(path)], -1)[:, None]
    joined = torch.ones(len(path) - 1, dtype=torch.bool) if joined is None else joined
    return smooth(points, torch.full((len(path),), UNIT), joined)[:, 0, 0]


def test_jitter_is_removed():
    noise = 0.3 * JITTER * UNIT * torch.randn(300, generator=torch.Generator().manual_seed(0))
    assert smoothed(noise).diff().std() < 0.35 * noise.diff().std()


def test_steady_motion_is_not_delayed():
    ramp = 0.2 * torch.arange(20.0)
    torch.testing.assert_close(smoothed(ramp), ramp)


def test_a_blink_keeps_its_depth():
    blink = torch.tensor([0, 0, 0, 3, 9, 3, 0, 0, 0.0])
    assert smoothed(blink)[4] > 8.9


def test_nothing_passes_a_cut_or_a_gap():
    step, joined = 0.3 * (torch.arange(10) >= 5), torch.arange(9) != 4
    assert not torch.allclose(smoothed(step), step)
    torch.testing.assert_close(smoothed(step, joined), step)
    step[5], joined[5] = torch.nan, False
    torch.testing.assert_close(smoothed(step, joined), step, equal_nan=True)


@pytest.mark.parametrize("count", [1, 2])
def test_the_shortest_tracks_are_unchanged(count):
    path = 0.1 * torch.arange(count)
    torch.testing.assert_close(smoothed(path), path)
