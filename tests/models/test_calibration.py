import pytest
import torch

from facegp.models.calibration import Calibration


def test_confidence_and_uncertainty_come_out_as_they_were_drawn():
    torch.manual_seed(0)
    evidence, surprise = torch.randn(6000, 2), torch.rand(6000, 3)
    chance = (1 - 2 * evidence[:, 0]).sigmoid()
    expected = torch.tensor([0.05, 0.1, 0.2]) * surprise.exp()
    errors = (expected * (0.5 + torch.rand(6000, 3))).where(torch.rand(6000, 3) > 0.1, torch.nan)
    calibration = Calibration.learn(evidence, torch.rand(6000) < chance, surprise, errors)
    assert (calibration.confidence(evidence) - chance).abs().mean() < 0.02
    assert (calibration.expected_error(surprise) / expected).mean().item() == pytest.approx(1, abs=0.03)
