"""The GPs and their fast solvers, against GPyTorch's ExactGP and finite differences."""

import copy
from functools import partial

import gpytorch
import pytest
import torch
from gpytorch import kernels
from linear_operator import to_linear_operator
from torch.testing import assert_close

from facegp.errors import InputError
from facegp.regression.contract import toy_examples
from facegp.regression.displacement import DisplacementGP
from facegp.regression.nonlinear import DenseGP, FullySparseGP
from facegp.regression.solvers import DenseSolver, LowRankSolver

GPS = [DisplacementGP, DenseGP, FullySparseGP]
KERNELS = {
    "rbf": kernels.RBFKernel,
    "matern": partial(kernels.MaternKernel, nu=0.5),
    "rational": kernels.RQKernel,
    "periodic": kernels.PeriodicKernel,
    "linear": kernels.LinearKernel,
    "polynomial": partial(kernels.PolynomialKernel, power=2),
    "spectral": partial(kernels.SpectralMixtureKernel, num_mixtures=2),
    "sum": lambda **shape: kernels.RBFKernel(**shape) + kernels.LinearKernel(**shape),
    "prior": lambda **shape: kernels.RBFKernel(lengthscale_prior=gpytorch.priors.GammaPrior(3, 1), **shape),
    "bounded": lambda **shape: kernels.RBFKernel(
        lengthscale_constraint=gpytorch.constraints.Interval(0.5, 1.5), **shape
    ),
}


class Oracle(gpytorch.models.ExactGP):
    """One coordinate's GP on its observed rows alone. The inputs are row numbers into `gram`."""

    def __init__(self, gram, rows, targets, noise):
        super().__init__(rows, targets, gpytorch.likelihoods.GaussianLikelihood().double())
        self.gram, self.likelihood.noise = gram, noise

    def forward(self, rows):
        rows = rows[:, 0].long()
        covariance = to_linear_operator(self.gram[rows][:, rows])
        return gpytorch.distributions.MultivariateNormal(self.gram.new_zeros(len(rows)), covariance)


def masked_examples():
    """Coordinates with no hidden rows, a shared pattern, a few and most."""
    examples = toy_examples(people=30)
    examples.observed[::4, 1:3] = examples.observed[7:10, 3] = examples.observed[10:, 4] = False
    return examples


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("kind", GPS)
def test_matches_exact_gp(kind, kernel):
    train = masked_examples()
    fitted = kind(KERNELS[kernel], steps=3).fit(*train)
    regressor = kind(KERNELS[kernel]).restore(fitted.state_dict())
    queries = 1.5 * regressor.scaling(toy_examples(people=4, photos=1, seed=1).inputs)
    mean, variance = regressor.posterior(queries)
    log_likelihood = fitted.solve().log_likelihood

    count, size = train.inputs.shape
    gram = regressor.kernel(regressor.arrange(torch.cat([regressor.inputs, queries]))).to_dense()
    if kind is DisplacementGP:
        gram[:count, :count] += regressor.log_person_variance.exp() * (train.people[:, None] == train.people)
    grams, noises = gram.expand(size, -1, -1), regressor.likelihood.noise.flatten().expand(size)
    for output, observed in enumerate(train.observed.T):
        rows, targets = observed.nonzero().double(), regressor.targets[observed, output]
        oracle = Oracle(grams[output], rows, targets, noises[output])
        expected = oracle.likelihood(oracle(rows)).log_prob(targets)
        assert_close(log_likelihood[output], expected, rtol=1e-4, atol=1e-4)
        expected = oracle.likelihood(oracle.eval()(count + torch.arange(len(queries)).double()))
        assert_close(mean[:, output], expected.mean, rtol=1e-4, atol=1e-4)
        assert_close(variance[:, output], expected.variance, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(("kernel", "solver"), [("rbf", LowRankSolver), ("matern", DenseSolver)])
def test_fsnlr_takes_the_low_rank_solver_only_for_smooth_kernels(kernel, solver):
    assert isinstance(FullySparseGP(KERNELS[kernel], steps=3).fit(*masked_examples()).solve(), solver)


@pytest.mark.parametrize("kind", GPS)
def test_training_raises_the_marginal_likelihood_of_every_row_from_a_sample(kind):
    train = masked_examples()
    before, after = (kind(steps=n, tuning_rows=30).fit(*train).solve().log_likelihood.sum() for n in (0, 10))
    assert after > before + 20


@pytest.mark.parametrize("kind", [DenseGP, FullySparseGP])
def test_learns_a_curve_that_no_line_fits(kind):
    inputs, _, observed, people = toy_examples(people=60, photos=1, size=2)
    targets = inputs + 0.05 * torch.cos(25 * (inputs - inputs.mean(0)))
    predicted = kind().fit(inputs[:45], targets[:45], observed[:45], people[:45])(inputs[45:]).mean
    assert (predicted - targets[45:]).abs().mean() < 0.2 * (targets - inputs).std()


def test_dnlr_finds_the_relevant_input():
    inputs, targets, observed, people = toy_examples(people=40)
    targets[:, 0] = inputs[:, 0] + 0.05 * torch.sin(30 * inputs[:, 3])
    lengthscales = DenseGP().fit(inputs, targets, observed, people).kernel.base_kernel.lengthscale[0, 0]
    assert lengthscales.argmin() == 3


@pytest.mark.parametrize("kind", GPS)
def test_hyperparameter_gradients_match_finite_differences_after_a_cached_call(kind):
    regressor, inputs = kind(steps=3).fit(*masked_examples()), toy_examples(3, seed=1).inputs.double()

    def loss():
        prediction = regressor(inputs)
        return 100 * prediction.mean.sum() + prediction.variance.log().sum()

    loss()
    regressor.requires_grad_(True)
    for _ in range(2):  # a graph that was kept from the first pass would fail in the second
        regressor.zero_grad()
        loss().backward()
    with torch.no_grad():
        for parameter in regressor.parameters():
            parameter += 1e-3
            above = loss()
            parameter -= 2e-3
            slope = (above - loss()) / 2e-3
            parameter += 1e-3
            assert slope != 0
            assert_close(parameter.grad.sum(), slope, rtol=1e-2, atol=1e-4)


def test_repeated_predictions_solve_once(monkeypatch):
    train = toy_examples()
    regressor, solves = DisplacementGP(steps=1).fit(*train), []
    solve = regressor.solve
    monkeypatch.setattr(regressor, "solve", lambda: solves.append(1) or solve())
    for inputs in train.inputs[:3, None]:
        regressor(inputs)
    assert len(solves) == 1


@pytest.mark.parametrize("kind", GPS)
def test_loading_other_examples_with_the_same_hyperparameters_renews_the_cache(kind):
    inputs = toy_examples(seed=2).inputs
    regressor, other = (kind(steps=0).fit(*toy_examples(seed=seed)) for seed in (0, 1))
    regressor(inputs)
    regressor.load_state_dict(other.state_dict())
    assert_close(regressor(inputs).mean, other(inputs).mean)


@pytest.mark.parametrize("kind", GPS)
def test_a_copy_in_single_precision_predicts_the_same(kind):
    train = masked_examples()
    regressor = kind(steps=3).fit(*train)
    expected = regressor(train.inputs).mean
    assert_close(copy.deepcopy(regressor).float()(train.inputs).mean, expected, rtol=0, atol=1e-3)


@pytest.mark.parametrize("settings", [{"kernel": kernels.RBFKernel()}, {"steps": -1}, {"tuning_rows": 0}])
def test_refuses_bad_settings(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        DisplacementGP(**settings)
