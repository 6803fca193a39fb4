"""Ways to solve D Gaussian processes at once. Each gives what an exact GP gives on the observed rows.

With A the covariance of an output's observed labels y, and k their covariance with a query, a solver
knows log N(y; 0, A), the mean kᵀA⁻¹y (equation A.2) and the variance that the labels explain, kᵀA⁻¹k (A.3).
"""

import math
from abc import ABC, abstractmethod

import torch
from gpytorch.kernels import Kernel
from torch import Tensor
from torch.linalg import cholesky, solve_triangular

LOW_RANK_TOLERANCE = 1e-6  # of the noise: the most prior variance that a row may lose


class Solver(ABC):
    """The factorised covariances of targets [D, M], which are zero wherever `observed` [D, M] is false."""

    log_likelihood: Tensor  # [D]

    @abstractmethod
    def predict(self, cross: Tensor) -> tuple[Tensor, Tensor]:
        """The mean and explained variance [D, B], from the kernel [(D,) M, B] between rows and queries."""


class DenseSolver(Solver):
    """A Cholesky factor of each output's covariance [D, M, M], noise included: O(D·M³)."""

    def __init__(self, covariance: Tensor, targets: Tensor, observed: Tensor) -> None:
        self.observed = observed
        self.factor = cholesky(_keep_only(covariance, observed))
        self.whitened = solve_triangular(self.factor, targets[..., None], upper=False)
        misfit = self.whitened.square().sum((1, 2))
        self.log_likelihood = _log_density(misfit, _log_determinant(self.factor), observed)

    def predict(self, cross: Tensor) -> tuple[Tensor, Tensor]:
        cross = solve_triangular(self.factor, cross * self.observed[..., None], upper=False)
        return (cross * self.whitened).sum(1), cross.square().sum(1)


class SharedSolver(Solver):
    """One Cholesky factor of a covariance [M, M] that all the outputs share: O(M³ + D·M²).

    Hiding rows H turns the precision P into P − P[:, H] P[H, H]⁻¹ P[H, :], and adds log det P[H, H] to the
    log determinant. So each pattern of hidden rows costs a system of its own size, and not another M³.
    """

    def __init__(self, covariance: Tensor, targets: Tensor, observed: Tensor) -> None:
        self.factor = cholesky(covariance)
        self.seen = observed.any(1)
        hidden = ~observed & self.seen[:, None]
        rows = hidden.any(0).nonzero()[:, 0]
        selection = torch.arange(len(covariance), device=rows.device)[:, None] == rows
        self.hidden_rows = self._whiten(selection.to(covariance.dtype))  # [M, rows]
        precision = self.hidden_rows.T @ self.hidden_rows

        whitened = self._whiten(targets.T)
        pulls = self.hidden_rows.T @ whitened
        fillers = torch.zeros_like(pulls)
        log_determinant = _log_determinant(self.factor) * self.seen
        self.groups = []
        for outputs, pattern, members, real in _group_patterns(hidden[:, rows]):
            factor = cholesky(_keep_only(precision[members[..., None], members[:, None]], real))
            place = (members[pattern], outputs[:, None])
            solution = torch.cholesky_solve((pulls[place] * real[pattern])[..., None], factor[pattern])
            fillers = fillers.index_put(place, solution[..., 0])
            log_determinant = log_determinant.index_add(0, outputs, _log_determinant(factor)[pattern])
            self.groups.append((outputs, pattern, members, real, factor))
        self.whitened = whitened - self.hidden_rows @ fillers  # [M, D]
        self.log_likelihood = _log_density(self.whitened.square().sum(0), log_determinant, observed)

    def predict(self, cross: Tensor) -> tuple[Tensor, Tensor]:
        cross = self._whiten(cross)
        explained = cross.square().sum(0) * self.seen[:, None]
        pulls = self.hidden_rows.T @ cross
        for outputs, pattern, members, real, factor in self.groups:
            lost = solve_triangular(factor, pulls[members] * real[..., None], upper=False).square().sum(1)
            explained = explained.index_add(0, outputs, -lost[pattern])
        return self.whitened.T @ cross, explained

    def _whiten(self, columns: Tensor) -> Tensor:
        return solve_triangular(self.factor, columns, upper=False)


class LowRankSolver(Solver):
    """The Woodbury identity on covariances FᵀF + noise·I, for F [D, R, M] and noise [D]: O(D·M·R²)."""

    def __init__(self, features: Tensor, noise: Tensor, targets: Tensor, observed: Tensor) -> None:
        self.observed, self.noise = observed, noise[:, None]
        self.features = features * observed[:, None]
        identity = torch.eye(features.shape[1], dtype=noise.dtype, device=noise.device)
        self.factor = cholesky(identity + self.features @ self.features.mT / self.noise[..., None])
        self.targets = targets[..., None]
        self.projected = self._project(self.targets)
        misfit = targets.square().sum(1) / noise - self.projected.square().sum((1, 2))
        log_determinant = _log_determinant(self.factor) + observed.sum(1) * noise.log()
        self.log_likelihood = _log_density(misfit, log_determinant, observed)

    def predict(self, cross: Tensor) -> tuple[Tensor, Tensor]:
        cross = cross * self.observed[..., None]
        projected = self._project(cross)
        mean = (cross * self.targets).sum(1) / self.noise - (projected * self.projected).sum(1)
        return mean, cross.square().sum(1) / self.noise - projected.square().sum(1)

    def _project(self, columns: Tensor) -> Tensor:
        return solve_triangular(self.factor, self.features @ columns, upper=False) / self.noise[..., None]


def low_rank_features(kernel: Kernel, inputs: Tensor, noise: Tensor) -> Tensor | None:
    """F [D, R, M] whose FᵀF is the kernel on inputs [D, M, d], or None if the rank would save nothing.

    A pivoted Cholesky factorisation picks rows until the rest is negligible beside the noise [D]. The
    Nyström formula on those rows then gives the same factor in a form that is cheap to differentiate.
    """
    outputs = torch.arange(len(inputs), device=inputs.device)
    with torch.no_grad():
        rest = kernel(inputs, diag=True).clone()
        rounding = 1e3 * torch.finfo(rest.dtype).eps * rest.amax(1)
        tolerance = (LOW_RANK_TOLERANCE * noise).maximum(rounding)
        factor = inputs.new_empty(len(inputs), inputs.shape[1] // 2, inputs.shape[1])
        pivots, needed = [], []
        for rank in range(factor.shape[1]):
            largest, pivot = rest.max(1)
            unfinished = largest > tolerance
            if rank and not unfinished.any():
                break
            row = kernel(inputs[outputs, pivot, None], inputs).to_dense()
            row = (row - factor[outputs, :rank, pivot][:, None] @ factor[:, :rank])[:, 0]
            factor[:, rank] = row * torch.where(unfinished, largest.rsqrt(), 0)[:, None]
            rest -= factor[:, rank].square()
            pivots.append(pivot)
            needed.append(unfinished)
        else:
            return None
    chosen, real = inputs[outputs[:, None], torch.stack(pivots, 1)], torch.stack(needed, 1)
    corner = cholesky(_keep_only(kernel(chosen).to_dense(), real))
    return solve_triangular(corner, kernel(chosen, inputs).to_dense() * real[..., None], upper=False)


def _group_patterns(hidden: Tensor) -> list[tuple[Tensor, Tensor, Tensor, Tensor]]:
    """Batch the outputs of `hidden` [D, M] that hide a similar number of rows, so that padding is small.

    A group is its outputs [O], the pattern [O] of each, the patterns' rows [P, H], and which of those
    are not padding [P, H].
    """
    counts = hidden.sum(1)
    bands = torch.where(counts > 0, counts.clamp_min(16).float().log2().ceil(), 0)
    groups = []
    for band in bands[bands > 0].unique():
        outputs = (bands == band).nonzero()[:, 0]
        patterns, pattern = hidden[outputs].byte().unique(dim=0, return_inverse=True)
        real, members = patterns.topk(int(counts[outputs].max()), 1)
        groups.append((outputs, pattern, members, real.bool()))
    return groups


def _keep_only(matrices: Tensor, kept: Tensor) -> Tensor:
    """Matrices [..., M, M] with the identity's rows and columns in place of those not `kept` [..., M]."""
    identity = torch.eye(kept.shape[-1], dtype=matrices.dtype, device=matrices.device)
    return torch.where(kept[..., None] & kept[..., None, :], matrices, identity)


def _log_determinant(factor: Tensor) -> Tensor:
    return 2 * factor.diagonal(dim1=-2, dim2=-1).log().sum(-1)


def _log_density(misfit: Tensor, log_determinant: Tensor, observed: Tensor) -> Tensor:
    return -(misfit + log_determinant + observed.sum(1).to(misfit.dtype) * math.log(2 * math.pi)) / 2
