"""The terms of the objective."""

from dataclasses import dataclass

import torch
from torch.nn.functional import pad

from facegp.fitting.solver import Iterate, Quadratic, mixed
from facegp.models.descriptor import read


@dataclass(frozen=True)
class Texture:
    """How far the image's features are from the appearance model, minimised over its weights.

    `simultaneous` chooses SIC over its project-out approximation. `weight` is below 1 because neighbouring
    features are far from independent. With `robust`, a region's cost is Cauchy's, so that one which is
    covered stops pulling. `boldness` lengthens the steps: a template's slopes are partly noise, which
    inflates the Hessian.
    """

    simultaneous: bool = True
    weight: float = 1.0
    robust: bool = False
    boldness: float = 1.0

    def __call__(self, iterate: Iterate) -> Quadratic:
        model, fits = iterate.model, iterate.fits
        sampler, descent = model.descriptor.samplers[iterate.level], model.descents[iterate.level]
        view = fits.view.flatten()
        residuals = descent.residuals(read(iterate.maps, sampler.places(iterate.shapes, fits.frame)), view)
        misfit, gradient, hessian = descent.linearise(residuals, view, self.simultaneous)

        # Both losses are 0 at a misfit of 1, so a region that a view hides costs what it usually would.
        loss, slope = (2 * ((1 + misfit) / 2).log(), 2 / (1 + misfit)) if self.robust else (misfit - 1, 1)
        trust = self.weight * descent.trust.index_select(1, view)
        if iterate.in_view is not None and len(trust) == model.markup.size:
            trust = (trust.unflatten(1, fits.view.shape) * iterate.in_view.T[..., None]).flatten(1)
        pull = (trust * slope / descent.noise).T[..., None]
        motions = sampler.motions(iterate.shapes.flatten(0, 1), iterate.basis.flatten(0, 1), model.mean_basis)
        curved = mixed(hessian.transpose(0, 1) * (pull[..., None] / self.boldness), motions)
        motions = motions.flatten(1, 2)
        return Quadratic(
            ((trust * loss).sum(0) * residuals.shape[-1] / 2).view_as(fits.view),
            ((gradient.transpose(0, 1) * pull).flatten(1)[:, None] @ motions).view(*fits.view.shape, -1),
            (motions.mT @ curved.flatten(1, 2)).unflatten(0, fits.view.shape),
        )


@dataclass(frozen=True)
class ShapePrior:
    """The shape weights' unit Gaussian."""

    weight: float = 1.0

    def __call__(self, iterate: Iterate) -> Quadratic:
        weights = pad(iterate.fits.weights, (4, 0))
        precision = pad(weights.new_full(iterate.fits.weights.shape[-1:], self.weight), (4, 0))
        return Quadratic(self.weight * weights.square().sum(-1) / 2, self.weight * weights, precision.diag())


@dataclass(frozen=True)
class Projection3D:
    """The 2D+3D constraint (Matthews, Xiao and Baker 2007): the shape must be a view of the 3D model.

    The camera and the 3D weights are solved with the 2D step, and eliminated by their Schur complement.
    """

    weight: float = 1.0

    def __call__(self, iterate: Iterate) -> Quadratic:
        model3d, shapes = iterate.model.shape3d, iterate.shapes.flatten(0, 1)
        pose = model3d.fit(shapes, steps=1)
        projection, jacobian = model3d.linearise(pose)
        whitening = (self.weight**0.5 / model3d.noise).repeat_interleave(2)[:, None]
        residual = (shapes - projection).flatten(1)[..., None]
        own = whitening * torch.cat([iterate.basis.flatten(0, 1).flatten(1, 2), residual], -1)
        hidden = whitening * jacobian

        cameras = hidden.shape[-1] - pose.weights.shape[-1]
        ridge = pad(torch.ones_like(pose.weights[0]), (cameras, 0), value=1e-6).diag()
        coupling = hidden.mT @ own - pad(pose.weights[..., None], (own.shape[-1] - 1, 0, cameras, 0))
        moments = (
            own.mT @ own - coupling.mT @ torch.linalg.solve_ex(hidden.mT @ hidden + ridge, coupling).result
        )
        cost = (moments[:, -1, -1] + pose.weights.square().sum(-1)) / 2
        moments = moments.unflatten(0, iterate.fits.view.shape)
        return Quadratic(cost.view_as(iterate.fits.view), moments[..., :-1, -1], moments[..., :-1, :-1])
