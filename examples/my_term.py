"""An objective term: keep two points together, such as the lips of someone who never speaks."""

from dataclasses import dataclass

from facegp.fitting.solver import Quadratic


@dataclass
class Together:
    first: int
    second: int
    deviation: float  # in eye distances

    def __call__(self, iterate):
        residual, jacobian = (
            (values[:, :, self.first] - values[:, :, self.second]) / self.deviation
            for values in (iterate.shapes, iterate.basis)
        )
        gradient = (residual[..., None] * jacobian).sum(-2)
        return Quadratic(residual.square().sum(-1) / 2, gradient, jacobian.mT @ jacobian)
