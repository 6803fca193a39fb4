"""Standard units for inputs and displacements."""

import torch
from torch import Tensor, nn

from facegp.regression.base import Prediction, check_examples, check_query

PRIOR_PEOPLE = 2  # how many people's worth of weight the typical variance has in each coordinate's own
UNKNOWN_SPREAD = 0.1  # of the coordinates' spread across one face: about 3% of the eye distance


class Scaling(nn.Module):
    """Standardises the inputs, and the displacements from them to the targets.

    A standard displacement of zero means "the input plus the mean displacement". So a regressor that
    shrinks towards zero keeps what is unusual in a face, where shrinking the target would lose it.
    """

    centre: Tensor  # [D], of the inputs
    spread: Tensor  # [D]
    shift: Tensor  # [D], the mean displacement
    unit: Tensor  # [D], how far a new person's displacement departs from it

    def __init__(self) -> None:
        super().__init__()
        for name in ("centre", "spread", "shift", "unit"):
            self.register_buffer(name, torch.empty(0, dtype=torch.float64))

    def fit(self, inputs: Tensor, targets: Tensor, observed: Tensor, people: Tensor) -> tuple[Tensor, Tensor]:
        """Take `Regressor.fit`'s arguments to standard inputs and displacements [M, D], zero where hidden."""
        check_examples(inputs, targets, observed, people)
        inputs = inputs.detach().double()
        moves = torch.where(observed, targets.detach().double() - inputs, 0)
        across_face = (inputs - inputs.median()).abs().median()
        guess = (UNKNOWN_SPREAD * torch.where(across_face > 0, across_face, 1)).square()

        self.centre, variance = _moments(inputs, torch.ones_like(observed), people, guess)
        self.spread = variance.sqrt()
        self.shift, variance = _moments(moves, observed, people, guess)
        seen = observed.any(0)
        if seen.any():  # an unseen coordinate is left in place, so it misses the mean displacement too
            variance = torch.where(seen, variance, (variance + self.shift.square())[seen].quantile(0.75))
        self.unit = variance.sqrt()
        return self(inputs), torch.where(observed, (moves - self.shift) / self.unit, 0)

    def forward(self, inputs: Tensor) -> Tensor:
        """Inputs [B, D] in standard units."""
        check_query(inputs, len(self.centre))
        return (inputs.to(self.centre.dtype) - self.centre) / self.spread

    def prediction(self, inputs: Tensor, mean: Tensor, variance: Tensor) -> Prediction:
        """The targets of inputs [B, D], from the mean [B, D] and variance of their standard displacements."""
        moves, variance = self.shift + self.unit * mean, self.unit.square() * variance
        return Prediction(inputs + moves.to(inputs.dtype), variance.to(inputs.dtype).expand_as(inputs))


def masked_mean(values: Tensor, observed: Tensor) -> Tensor:
    """The mean [D] of finite values [M, D] where `observed` [M, D or 1], or zero where none is."""
    return (values * observed).sum(0) / observed.sum(0).clamp_min(1)


def _count_people(observed: Tensor, people: Tensor) -> Tensor:
    """How many people [D] have each coordinate observed at least once."""
    names, numbers = people.unique(return_inverse=True)
    rows = numbers.new_zeros(len(names), observed.shape[1]).index_add(0, numbers, observed.long())
    return (rows > 0).sum(0)


def _moments(values: Tensor, observed: Tensor, people: Tensor, guess: Tensor) -> tuple[Tensor, Tensor]:
    """Each column's mean [D], and a new person's variance [D] about it, which is never zero."""
    count = _count_people(observed, people).clamp_min(1).to(values.dtype)
    mean = masked_mean(values, observed)
    scatter = count * masked_mean((values - mean).square(), observed)
    informative = (count > 1) & (scatter > 1e-8 * guess)
    typical = (scatter / (count - 1))[informative].median() if informative.any() else guess
    variance = (scatter + PRIOR_PEOPLE * typical) / (count - 1 + PRIOR_PEOPLE)
    return mean, variance * (1 + 1 / count)  # the mean is itself uncertain
