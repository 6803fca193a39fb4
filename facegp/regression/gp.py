"""Gaussian process regression on all coordinates at once (Asthana et al. 2011, appendix A)."""

import math
from abc import abstractmethod
from collections.abc import Callable
from typing import Self

import torch
from gpytorch.kernels import Kernel, ScaleKernel
from gpytorch.likelihoods import GaussianLikelihood
from gpytorch.models import GP
from torch import Tensor, nn

from facegp.errors import InputError
from facegp.regression.base import Prediction, Regressor, mismatch
from facegp.regression.folds import sample_people
from facegp.regression.scaling import Scaling
from facegp.regression.solvers import DenseSolver, Solver

KernelFactory = Callable[..., Kernel]  # called with the keywords ard_num_dims and batch_shape


class GPRegressor(Regressor, GP):
    """A GP for each coordinate's standard displacement, so the mean of the targets is the identity.

    The hyperparameters take `steps` steps up the marginal likelihood of at most `tuning_rows` rows.
    Predictions are exact and use every row. `kernel` is scaled by a learnt signal variance.
    """

    # Half precision rounds standard values by far less than the least noise, and quarters a saved state.
    stored_inputs: Tensor  # [M, D]
    stored_targets: Tensor  # [M, D]
    observed: Tensor  # [M, D]
    people: Tensor  # [M]

    __call__ = nn.Module.__call__  # GPyTorch's own refuses to return a Prediction

    def __init__(self, kernel: KernelFactory, steps: int, tuning_rows: int) -> None:
        super().__init__()
        if isinstance(kernel, Kernel) or not callable(kernel):
            raise InputError("kernel must make a kernel when called; add `_partial_: true` to its settings")
        if steps < 0 or tuning_rows < 1:
            raise InputError(
                f"steps must be 0 or more and tuning_rows 1 or more, not {steps} and {tuning_rows}"
            )
        self.kernel_factory, self.steps, self.tuning_rows = kernel, steps, tuning_rows
        self.scaling = Scaling()
        for name in ("stored_inputs", "stored_targets", "observed", "people"):
            self.register_buffer(name, torch.empty(0))
        self._cache: tuple[object, Solver] | None = None
        self.register_load_state_dict_post_hook(_refresh_after_loading)

    @property
    def inputs(self) -> Tensor:
        """The standard inputs [M, D]."""
        return self.stored_inputs.to(self.scaling.centre.dtype)

    @property
    def targets(self) -> Tensor:
        """What the GPs model [M, D], zero where hidden."""
        return self.stored_targets.to(self.scaling.centre.dtype)

    @abstractmethod
    def layout(self, size: int) -> tuple[torch.Size, int]:
        """The kernel's batch shape and number of input dimensions, for vectors of that size."""

    def arrange(self, inputs: Tensor) -> Tensor:
        """Standard inputs [B, D] as the kernel takes them, [..., B, dimensions]."""
        return inputs

    def solve(self, rows: Tensor | slice = slice(None)) -> Solver:
        """Factorise those rows' covariance under the present hyperparameters."""
        gram = self.kernel(self.arrange(self.inputs[rows])).to_dense()
        identity = torch.eye(gram.shape[-1], dtype=gram.dtype, device=gram.device)
        covariance = gram + self.likelihood.noise[..., None] * identity
        return DenseSolver(covariance, self.targets[rows].T, self.observed[rows].T)

    def posterior(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """The mean and variance [B, D] of `targets` at standard inputs [B, D] (equations A.2 and A.3)."""
        queries = self.arrange(inputs)
        mean, explained = self._solver().predict(self.kernel(self.arrange(self.inputs), queries).to_dense())
        unexplained = (self.kernel(queries, diag=True) - explained).clamp_min(0)
        return mean.T, (unexplained + self.likelihood.noise).T

    def log_prior(self) -> Tensor | float:
        """The log density of the hyperparameters, under whichever priors the kernel was given."""
        priors = self.kernel.named_priors()
        return sum(prior.log_prob(value(owner)).sum() for _, owner, prior, value, _ in priors)

    def fit(self, inputs: Tensor, targets: Tensor, observed: Tensor, people: Tensor) -> Self:
        with torch.inference_mode(False), torch.enable_grad():
            self.set_examples(inputs, targets, observed.clone().contiguous(), people.clone())
            self.build(inputs.shape[1], inputs.device)
            rows = sample_people(people, self.tuning_rows)
            # Rprop gives each hyperparameter its own step length, so outputs do not hold each other up.
            optimiser = torch.optim.Rprop(self.parameters(), lr=0.2, step_sizes=(1e-3, 1.0))
            # With one person, nothing tells how people differ.
            for _ in range(self.steps if len(people.unique()) > 1 else 0):
                (-self.solve(rows).log_likelihood.sum() - self.log_prior()).backward()
                optimiser.step()
                optimiser.zero_grad()
        return self.requires_grad_(False)

    def forward(self, inputs: Tensor) -> Prediction:
        return self.scaling.prediction(inputs, *self.posterior(self.scaling(inputs)))

    @torch.inference_mode(False)
    def restore(self, state: dict[str, Tensor]) -> Self:
        if "stored_inputs" not in state:
            raise mismatch(self, "stored_inputs")
        self.build(state["stored_inputs"].shape[-1], state["stored_inputs"].device)
        for name, parameter in self.named_parameters():
            if name in state and state[name].shape != parameter.shape:
                raise mismatch(self, name)
        super().restore(state)
        self.refresh()
        return self

    def refresh(self) -> None:
        """Renew whatever is derived from the stored examples, after they were replaced."""
        self._cache = None

    def set_examples(self, inputs: Tensor, targets: Tensor, observed: Tensor, people: Tensor) -> None:
        """Keep `fit`'s arguments, in standard units."""
        inputs, targets = self.scaling.fit(inputs, targets, observed, people)
        self.stored_inputs, self.stored_targets = inputs.half().contiguous(), targets.half().contiguous()
        self.observed, self.people = observed, people

    def new_kernel(self, batch_shape: torch.Size, dimensions: int) -> Kernel:
        return self.kernel_factory(ard_num_dims=dimensions, batch_shape=batch_shape)

    def build(self, size: int, device: torch.device) -> None:
        """Make the kernel and the likelihood for vectors of that size, at their starting values."""
        batch_shape, dimensions = self.layout(size)
        base = self.new_kernel(batch_shape, dimensions)
        self.kernel = _Scaled(base, batch_shape=batch_shape).to(device, torch.float64)
        self.likelihood = GaussianLikelihood(batch_shape=batch_shape).to(device, torch.float64)
        self.kernel.outputscale, self.likelihood.noise = 0.3, 0.7
        # Standard inputs lie about √(2·dimensions) apart; much shorter scales have no gradient.
        start = 2 * math.sqrt(dimensions)
        for part in with_lengthscales(self.kernel):
            bounds = part.raw_lengthscale_constraint
            if (bounds.lower_bound < start).all() and (start < bounds.upper_bound).all():
                part.lengthscale = start
        self._cache = None

    def _solver(self) -> Solver:
        """The solver for all rows, reused unless the hyperparameters have changed or need gradients."""
        parameters = list(self.parameters())
        if torch.is_grad_enabled() and any(parameter.requires_grad for parameter in parameters):
            return self.solve()
        values = torch.cat([parameter.detach().flatten() for parameter in parameters])
        key = (values.dtype, values.device, values.cpu().numpy().tobytes())
        if self._cache is None or self._cache[0] != key:
            with torch.inference_mode(False), torch.no_grad():  # a later call may want gradients through it
                self._cache = key, self.solve()
        return self._cache[1]


class _Scaled(ScaleKernel):
    """`ScaleKernel` broadcasts to find its batch shape, which imports SymPy: a tenth of a short run."""

    @property
    def batch_shape(self) -> torch.Size:
        return self._batch_shape

    @batch_shape.setter
    def batch_shape(self, shape: torch.Size) -> None:
        self._batch_shape = shape


def with_lengthscales(kernel: Kernel) -> list[Kernel]:
    """The parts of a kernel, such as the terms of a sum, that have a lengthscale."""
    return [part for part in kernel.modules() if isinstance(part, Kernel) and part.has_lengthscale]


def _refresh_after_loading(regressor: GPRegressor, _incompatible_keys: object) -> None:
    regressor.refresh()
