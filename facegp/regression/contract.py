"""The tests that every regressor must pass. An extension inherits them:

class TestMine(RegressorContract):
    def make(self):
        return Mine()
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor
from torch.testing import assert_close

from facegp.errors import InputError
from facegp.regression.base import Prediction, Regressor


class Examples(NamedTuple):
    """The arguments of `Regressor.fit`."""

    inputs: Tensor  # [M, D]
    targets: Tensor  # [M, D]
    observed: Tensor  # [M, D]
    people: Tensor  # [M]


def toy_examples(people: int = 20, photos: int = 2, size: int = 6, seed: int = 0) -> Examples:
    """Noisy labels of faces that narrow and move sideways, as when they turn. Seeds share the mean face."""
    generator = torch.Generator().manual_seed(seed)
    faces = torch.linspace(-0.5, 0.5, size) + 0.05 * torch.randn(people, size, generator=generator)
    faces = faces.repeat_interleave(photos, 0)
    noise = 0.005 * torch.randn(2, *faces.shape, generator=generator)
    names = torch.arange(people).repeat_interleave(photos)
    return Examples(faces + noise[0], 0.6 * faces + 0.2 + noise[1], torch.ones_like(faces).bool(), names)


class RegressorContract(ABC):
    """Plain test methods, which pytest collects from any subclass whose name starts with Test."""

    @abstractmethod
    def make(self) -> Regressor:
        """A new regressor, not yet fitted."""

    def test_beats_the_mean_shape_and_the_mean_displacement_on_new_people(self) -> None:
        train, test = toy_examples(), _strangers()
        error = (self.make().fit(*train)(test.inputs).mean - test.targets).norm()
        for guess in (train.targets.mean(0), test.inputs + (train.targets - train.inputs).mean(0)):
            assert error < 0.7 * (guess - test.targets).norm()

    def test_variance_is_about_the_squared_error(self) -> None:
        test = _strangers()
        prediction = self.make().fit(*toy_examples())(test.inputs)
        assert 1 / 3 < ((prediction.mean - test.targets).square() / prediction.variance).mean() < 3

    def test_predicts_in_the_shape_and_type_of_its_inputs(self) -> None:
        regressor = self.make().fit(*toy_examples())
        for inputs in (_strangers().inputs[:1], _strangers().inputs.double()):
            prediction = regressor(inputs)
            assert prediction.mean.shape == prediction.variance.shape == inputs.shape
            assert prediction.mean.dtype == prediction.variance.dtype == inputs.dtype

    def test_a_prediction_does_not_depend_on_the_rest_of_the_batch(self) -> None:
        regressor, inputs = self.make().fit(*toy_examples()), _strangers().inputs
        together = regressor(inputs)
        _assert_same(regressor(inputs[3:4]), Prediction(together.mean[3:4], together.variance[3:4]))

    def test_ignores_the_values_of_hidden_targets(self) -> None:
        inputs, targets, observed, people = toy_examples()
        observed[::3, :2] = observed[5:, 4] = False
        kept = self.make().fit(inputs, targets, observed, people)
        erased = self.make().fit(inputs, targets.where(observed, torch.nan), observed, people)
        _assert_same(erased(_strangers().inputs), kept(_strangers().inputs))

    def test_leaves_a_coordinate_that_is_never_observed_in_place(self) -> None:
        train, inputs = toy_examples(), _strangers().inputs
        train.observed[:, 2] = False
        prediction = self.make().fit(*train)(inputs)
        assert_close(prediction.mean[:, 2], inputs[:, 2])
        assert prediction.variance.isfinite().all() and (prediction.variance > 0).all()

    def test_learns_from_one_two_or_three_people(self) -> None:
        test = _strangers()
        for people, photos in ((1, 1), (1, 3), (2, 1), (3, 2)):
            prediction = self.make().fit(*toy_examples(people, photos))(test.inputs)
            assert (prediction.mean - test.targets).norm() < 0.5 * (test.inputs - test.targets).norm()
            assert prediction.variance.isfinite().all() and (prediction.variance > 0).all()

    def test_learns_when_a_coordinate_is_constant(self) -> None:
        train = toy_examples()
        train.inputs[:, 0] = train.targets[:, 0] = 0  # as the nose tip is in the paper's frame
        prediction = self.make().fit(*train)(train.inputs)
        assert prediction.mean[:, 0].abs().max() < 1e-3
        assert prediction.mean.isfinite().all() and (prediction.variance > 0).all()

    def test_fitting_again_forgets_the_first_examples(self) -> None:
        first, inputs = toy_examples(size=4, seed=2), _strangers().inputs
        used = self.make().fit(*first)
        used(first.inputs)
        _assert_same(used.fit(*toy_examples())(inputs), self.make().fit(*toy_examples())(inputs))

    def test_fitting_leaves_its_arguments_alone_and_its_parameters_frozen(self) -> None:
        train = toy_examples()
        regressor = self.make().fit(*train)
        assert_close(train, toy_examples(), rtol=0, atol=0)
        assert not any(parameter.requires_grad for parameter in regressor.parameters())

    def test_a_restored_copy_predicts_the_same(self) -> None:
        regressor, inputs = self.make().fit(*toy_examples()), _strangers().inputs
        state = regressor.state_dict()
        assert all(value.is_contiguous() for value in state.values()), "safetensors needs this"
        _assert_same(self.make().restore(state)(inputs), regressor(inputs))

    def test_gradients_match_finite_differences_even_after_inference_mode(self) -> None:
        inputs = _strangers().inputs[:1].double()
        with torch.inference_mode():
            regressor = self.make().fit(*toy_examples())
            regressor(inputs)

        def predict(inputs: Tensor) -> Tensor:
            prediction = regressor(inputs)
            return torch.stack([prediction.mean, prediction.variance.log()])

        assert torch.autograd.gradcheck(predict, inputs.requires_grad_())

    def test_refuses_bad_examples_and_queries(self) -> None:
        inputs, targets, observed, people = train = toy_examples()
        _assert_raises(InputError, lambda: self.make().fit(*toy_examples(people=0)))
        _assert_raises(InputError, lambda: self.make().fit(inputs, targets * torch.nan, observed, people))
        _assert_raises(ValueError, lambda: self.make().fit(inputs, targets[1:], observed, people))
        _assert_raises(ValueError, lambda: self.make().fit(*train)(inputs[:, :1]))
        _assert_raises(RuntimeError, lambda: self.make()(inputs))


def _strangers() -> Examples:
    return toy_examples(people=30, photos=1, seed=1)


def _assert_same(actual: Prediction, expected: Prediction) -> None:
    assert_close(actual.mean, expected.mean)
    assert_close(actual.variance, expected.variance, rtol=1e-4, atol=0)


def _assert_raises(expected: type[Exception], action: Callable[[], object]) -> None:
    try:
        action()
    except expected:
        return
    raise AssertionError(f"expected {expected.__name__}")
