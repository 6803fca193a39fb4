"""What the default regressor promises beyond the contract."""

import pytest
import torch
from safetensors.torch import save

from facegp.regression.contract import toy_examples
from facegp.regression.displacement import DisplacementGP
from facegp.regression.linear import DenseLinear

SIZE, NOISE = 60, 0.008
MOUTH = slice(48, None)


def neutral_faces(count):
    """Labels of faces with five modes of identity, before and after a turn, each with its own noise."""
    generator = torch.Generator().manual_seed(0)
    mean, turn, *modes = torch.randn(7, SIZE, generator=generator)
    faces = 0.3 * mean + 0.01 * torch.randn(count, 5, generator=generator) @ torch.stack(modes)
    noise = NOISE * torch.randn(2, count, SIZE, generator=generator)
    return faces + noise[0], faces + 0.05 * turn + noise[1]


def fitted(regressor, inputs, targets):
    return regressor.fit(inputs, targets, torch.ones_like(inputs).bool(), torch.arange(len(inputs)))


def share_of_smile_kept(regressor, face):
    smile = torch.zeros(SIZE)
    smile[MOUTH] = 0.08 * torch.tensor([1.0, -1.0]).repeat(6)
    neutral, smiling = regressor(torch.stack([face, face + smile])).mean
    return (smiling - neutral) @ smile / smile.square().sum()


@pytest.mark.parametrize("people", [3, 30, 100])
def test_a_smile_survives_though_nobody_smiled_in_training(people):
    inputs, targets = neutral_faces(people + 1)
    regressor = fitted(DisplacementGP(), inputs[1:], targets[1:])
    assert 0.9 < share_of_smile_kept(regressor, inputs[0]) < 1.1


def test_regressing_the_shape_itself_loses_that_smile():
    inputs, targets = neutral_faces(31)
    assert share_of_smile_kept(fitted(DenseLinear(), inputs[1:], targets[1:]), inputs[0]) < 0.5


def test_the_noise_in_the_inputs_labels_is_not_passed_on():
    inputs, targets = neutral_faces(80)
    predicted = fitted(DisplacementGP(), inputs[:40], targets[:40])(inputs[40:]).mean
    # Moving the input, noise and all, would miss by √2 times the noise; the target's own accounts for 1.
    assert (predicted - targets[40:]).square().mean().sqrt() < 1.25 * NOISE


def test_an_unfamiliar_face_is_less_certain():
    train = toy_examples()
    typical = train.inputs.mean(0)
    familiar, unfamiliar = DisplacementGP().fit(*train)(torch.stack([typical, typical + 0.5])).variance
    assert (unfamiliar > 2 * familiar).all()


def test_a_view_of_68_points_and_140_rows_saves_in_under_150_kilobytes():
    regressor = DisplacementGP(steps=0).fit(*toy_examples(people=140, photos=1, size=136))
    assert len(save(regressor.state_dict())) < 150_000
