"""The linear regressors solve the paper's equations, and cross-validate over people."""

import pytest
import torch
from scipy.optimize import minimize
from torch.testing import assert_close

from facegp.errors import InputError
from facegp.regression.contract import toy_examples
from facegp.regression.linear import DenseLinear, FullySparseLinear, SparseLinear
from facegp.regression.scaling import masked_mean


def noisy_examples():
    examples = toy_examples(people=30)
    examples.targets.add_(0.02 * torch.randn(60, 6, generator=torch.Generator().manual_seed(3)))
    examples.observed[::3, :2] = examples.observed[30:, 4] = False
    return examples


def fit_and_differentiate(regressor):
    """Fit to the noisy examples. Returns the squared error's gradients in the weights and the bias."""
    inputs, targets, observed, people = noisy_examples()
    regressor.fit(inputs, targets, observed, people)
    residuals = ((regressor(inputs.double()).mean - targets) * observed).double()
    return 2 * inputs.double().T @ residuals, 2 * residuals.sum(0)


@pytest.mark.parametrize("intercept", [True, False])
class TestOptimality:
    def test_dlr_minimises_equation_4(self, intercept):
        regressor = DenseLinear(intercept=intercept)
        gradient, _ = fit_and_differentiate(regressor)
        assert_close(-gradient / (2 * regressor.penalty), regressor.weights.double(), rtol=0, atol=1e-3)

    def test_slr_minimises_equation_7(self, intercept):
        inputs, targets, observed, _ = examples = noisy_examples()
        regressor = SparseLinear(intercept=intercept).fit(*examples)

        def cost(weights, norm):
            residuals = targets - inputs.double() @ weights
            residuals = (residuals - intercept * masked_mean(residuals, observed)) * observed
            return residuals.square().sum() + regressor.penalty * norm

        def cost_and_gradient(values):  # of the weights' positive and negative parts, in which it is smooth
            parts = torch.tensor(values).view(2, 6, 6)
            gradient, value = torch.func.grad_and_value(lambda p: cost(p[0] - p[1], p.sum()))(parts)
            return value.item(), gradient.flatten().numpy()

        best = minimize(cost_and_gradient, [0.0] * 72, jac=True, bounds=[(0, None)] * 72).fun
        weights = regressor.weights.double()
        assert cost(weights, weights.abs().sum()).item() == pytest.approx(best, rel=2e-3)
        assert weights.diagonal().all() and not weights.all()

    def test_fslr_minimises_equation_10(self, intercept):
        regressor = FullySparseLinear(intercept=intercept)
        gradient, _ = fit_and_differentiate(regressor)
        expected = (-gradient / (2 * regressor.penalty)).diagonal().diag()
        assert_close(regressor.weights.double(), expected, rtol=0, atol=1e-2)

    def test_the_bias_is_free_or_absent(self, intercept):
        regressor = DenseLinear(intercept=intercept)
        _, gradient = fit_and_differentiate(regressor)
        assert gradient.abs().max() < 1e-4 if intercept else not regressor.bias.any()


@pytest.mark.parametrize("kind", [DenseLinear, SparseLinear])
def test_several_photos_of_a_person_do_not_reward_memorising(kind):
    generator = torch.Generator().manual_seed(0)
    inputs, unrelated = torch.randn(2, 15, 20, generator=generator).repeat_interleave(3, 1)
    observed, rows = torch.ones_like(inputs).bool(), torch.arange(45)
    by_person, by_row = (kind().fit(inputs, unrelated, observed, people) for people in (rows // 3, rows))
    assert by_person.penalty > 100 * by_row.penalty
    assert by_person.variance.mean() > 0.8


def test_refuses_a_single_fold():
    with pytest.raises(InputError, match="2 or more folds"):
        DenseLinear(folds=1)
