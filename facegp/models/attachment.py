"""A user's points, attached to the surface that the prior's landmarks span."""

from dataclasses import dataclass

import torch
from torch import Tensor

from facegp.geometry.depth import generic_depth
from facegp.geometry.markup import Markup

# A Matérn kernel of (variance, lengthscale) pairs, in face-frame units: a point mostly follows its part.
KERNEL = ((1.0, 0.12), (0.6, 0.55))
NOISE = 0.1
OUTLINE_NOISE = 5.0  # for inner points: the outline slides along the silhouette, and they must not follow
OUTLINE_REACH = 0.12  # how near the outline a point must be to slide with it
REMOTE = (0.1, 0.22)  # distances from the nearest landmark between which an average head's depth takes over
OUTLINE_SAY = 0.2  # in reading the camera


@dataclass(frozen=True)
class Attachment:
    """Point q lies at weights[q]·shape, plus an offset that turns and grows with the face."""

    weights: Tensor  # [Q, N]
    offsets: Tensor  # [Q, 2], in the face frame
    placed: Tensor  # [Q], false for a point that every reference hides

    def __call__(self, shapes: Tensor) -> Tensor:
        """Shapes [..., N, 2] to points [..., Q, 2], both in the face frame."""
        return (shapes.mT @ self.weights.T).mT + self.offsets

    def spread(self, values: Tensor) -> Tensor:
        """Values [..., N] at the landmarks to their local means [..., Q] at the points."""
        shares = self.weights.square()
        return values @ (shares / shares.sum(1, keepdim=True)).T


def surface_weights(controls: Tensor, queries: Tensor, markup: Markup) -> Tensor:
    """Weights [Q, N] by which points [Q, 2] on a frontal face follow its landmarks [N, 2]."""
    outline = torch.zeros_like(controls[:, 0])
    outline[markup.outline] = 1
    inner, sliding = (interpolation(controls, queries, NOISE + n * outline) for n in (OUTLINE_NOISE, 0))
    weights = inner.lerp(sliding, _near_outline(queries, controls, markup)[:, None])
    return weights + _parallax(weights, controls, queries, markup)


def _parallax(weights: Tensor, controls: Tensor, queries: Tensor, markup: Markup) -> Tensor:
    """Further weights [Q, N] for points far from every landmark, such as ears and the hairline.

    They lie deeper than interpolation puts them. How depth moves a point is read off the landmarks, as a
    column of the affine camera that best shows them.
    """
    own, wanted = generic_depth(torch.cat([controls, queries]), markup).tensor_split([len(controls)])
    head = torch.cat([controls, own[:, None], torch.ones_like(own[:, None])], 1)
    say = torch.ones_like(own)
    say[markup.outline] = OUTLINE_SAY
    reading = torch.linalg.solve(head.T * say @ head, head.T * say)[2]
    remote = (torch.cdist(queries, controls).amin(1) - REMOTE[0]) / (REMOTE[1] - REMOTE[0])
    return (remote.clamp(0, 1) * (wanted - weights @ own))[:, None] * reading


def interpolation(controls: Tensor, queries: Tensor, noise: Tensor) -> Tensor:
    """Kriging weights [Q, N], with a trend, from controls [N, 2] with noise [N] to queries [Q, 2]."""

    def covariance(first: Tensor, second: Tensor) -> Tensor:
        distances = (first[:, None] - second).square().sum(-1).add(1e-12).sqrt() * 3**0.5
        local = sum(v * (1 + distances / length) * (-distances / length).exp() for v, length in KERNEL)
        return local + 1e4 * (1 + first @ second.T)

    known = controls.double()
    system = covariance(known, known) + noise.diag()
    return torch.linalg.solve(system, covariance(queries.double(), known), left=False).to(controls)


def _near_outline(queries: Tensor, controls: Tensor, markup: Markup) -> Tensor:
    """[Q], from 0 for points among the inner landmarks to 1 for those that are nearer the outline."""
    if not markup.outline:
        return torch.ones_like(queries[:, 0])
    distances = torch.cdist(queries, controls).detach()
    lead = distances[:, markup.inner].amin(1) - distances[:, markup.outline].amin(1)
    return (0.5 + lead / (2 * OUTLINE_REACH)).clamp(0, 1)
