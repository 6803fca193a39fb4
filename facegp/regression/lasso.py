"""The lasso for all outputs at once, by the alternating direction method of multipliers (ADMM)."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor
from torch.nn.functional import softshrink

from facegp.regression.scaling import masked_mean

TOLERANCE = 1e-3  # of the weights' norm
MOST_ITERATIONS = 300
STIFFNESS = 5.0  # ADMM's ρ over λ: about the reciprocal of a typical weight


def lasso_path(
    inputs: Tensor, targets: Tensor, observed: Tensor, penalties: Sequence[float], intercept: bool
) -> Iterator[Tensor]:
    """At each λ in turn, the W [D, O] that minimises ‖inputs @ W + bias − targets‖² + λ‖W‖₁.

    The inputs are [M, D], and the targets [M, O] count only where `observed` [M, O]. A ridge step
    alternates with a shrinking step until the two agree. Hidden targets are filled with their latest
    predictions, which leaves the minimum where it is and lets all outputs share the ridge step's inverse.
    """
    inputs = inputs - inputs.mean(0) * intercept
    curvatures, axes = torch.linalg.eigh(2 * inputs.T @ inputs)
    sparse = inputs.new_zeros(inputs.shape[1], targets.shape[1])
    dense, debt = sparse, sparse  # debt is the scaled dual variable
    for penalty in penalties:
        stiffness = STIFFNESS * penalty
        inverse = axes / (curvatures.clamp_min(0) + stiffness) @ axes.T
        from_targets, from_weights = 2 * inverse @ inputs.T, stiffness * inverse
        for _ in range(MOST_ITERATIONS):
            predicted = inputs @ dense
            predicted = predicted + masked_mean(targets - predicted, observed) * intercept
            dense = from_targets @ torch.where(observed, targets, predicted) + from_weights @ (sparse - debt)
            previous, sparse = sparse, softshrink(dense + debt, 1 / STIFFNESS)
            debt = debt + dense - sparse
            if (dense - sparse).norm() + (sparse - previous).norm() <= TOLERANCE * (1 + sparse.norm()):
                break
        yield sparse
