"""The part of a displacement that only undoes the noise in the input's labels."""

import torch
from torch import Tensor, nn

from facegp.regression.folds import held_out_folds

NOISE_LEVELS = (0.1, 1.0, 10.0)  # guesses at the noise's variance, in standard units
LARGEST_SLIP = 2.0  # standard deviations; a larger departure is the face's own, such as a smile
FOLDS = 8
RIDGE = 10.0  # on the levels' weights, whose estimates are nearly collinear


class LabelNoiseMean(nn.Module):
    """A mean function that is linear in estimates of each input coordinate's own noise.

    A label that slipped in the input has not slipped in the target, so the displacement holds minus the
    slip. Each estimate is what a Gaussian model of the inputs leaves unexplained at one noise level.
    All coordinates share the few weights, so thirty people are enough to learn them.
    """

    modes: Tensor  # [D, K], the inputs' principal axes
    variances: Tensor  # [K], along them
    sizes: Tensor  # [levels, D], the estimates' standard deviations
    gains: Tensor  # [levels, D], from estimates to standard displacements

    def __init__(self) -> None:
        super().__init__()
        for name, saved in {"modes": False, "variances": False, "sizes": True, "gains": True}.items():
            self.register_buffer(name, torch.empty(0, dtype=torch.float64), persistent=saved)

    @torch.inference_mode(False)
    def set_inputs(self, inputs: Tensor) -> None:
        """Model the standard inputs [M, D]. The axes are as large as the inputs, so they are not saved."""
        self.modes, self.variances = _principal_axes(inputs.clone())

    def fit(self, inputs: Tensor, targets: Tensor, observed: Tensor, people: Tensor, ratio: Tensor) -> Tensor:
        """Learn from standard inputs and displacements [M, D], whose units have that `ratio` [D].

        Returns the mean [M, D] that each row would get as a stranger to the model of the inputs.
        """
        self.set_inputs(inputs)
        slips = inputs.new_zeros(len(inputs), len(NOISE_LEVELS), inputs.shape[1])
        for held in held_out_folds(people, FOLDS):
            centre = inputs[~held].mean(0)
            slips[held] = _unexplained(inputs[held] - centre, *_principal_axes(inputs[~held] - centre))
        self.sizes = slips.square().mean(0).sqrt().clamp_min(1e-3)
        slips = slips * self._trust(slips)

        features = (slips * ratio * observed[:, None]).transpose(0, 1).flatten(1)
        ridge = torch.eye(len(features), dtype=inputs.dtype, device=inputs.device) * RIDGE
        weights = torch.linalg.solve(features @ features.T + ridge, features @ targets.flatten())
        self.gains = weights[:, None] * ratio * observed.any(0)
        return (slips * self.gains).sum(1)

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """Standard inputs [B, D] to standard displacements [B, D], and the variance [B, D] not undone.

        A departure too large to be a slip hides whatever slip there was, so that noise stays in.
        """
        slips = _unexplained(inputs, self.modes, self.variances)
        trust = self._trust(slips)
        missed = ((1 - trust) * self.sizes * self.gains).sum(1)
        return (trust * slips * self.gains).sum(1), missed.square()

    def _trust(self, slips: Tensor) -> Tensor:
        """Near 1 for estimates [B, levels, D] of a plausible size, and near 0 for larger ones."""
        return 1 / (1 + (slips / (LARGEST_SLIP * self.sizes)) ** 4)


def _principal_axes(centred: Tensor) -> tuple[Tensor, Tensor]:
    variances, modes = torch.linalg.eigh(centred.T @ centred / len(centred))
    return modes[:, -len(centred) :].contiguous(), variances[-len(centred) :].clamp_min(0)


def _unexplained(centred: Tensor, modes: Tensor, variances: Tensor) -> Tensor:
    """The posterior mean [B, levels, D] of the noise in inputs [B, D], at each of the noise levels."""
    kept = variances / (variances + variances.new_tensor(NOISE_LEVELS)[:, None])
    return centred[:, None] - ((centred @ modes)[:, None] * kept) @ modes.T
