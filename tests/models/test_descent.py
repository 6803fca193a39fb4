import pytest
import torch
from torch import nn
from torch.testing import assert_close

from facegp.geometry.similarity import Similarity
from facegp.geometry.warp import pixel_grid
from facegp.models import chip
from facegp.models.appearance import Appearance, Subspace
from facegp.models.descent import Descent
from facegp.models.descriptor import Descriptor, read
from facegp.models.samplers import Holistic, Parts
from facegp.models.shape import ShapeModel, basis

REGIONS, VIEWS, MODES, SIZE, MEMBERS = 3, 2, 4, 18, 5


@pytest.mark.parametrize("simultaneous", [True, False])
def test_the_precomputed_step_is_the_joint_gauss_newton_step_in_shape_and_appearance(simultaneous):
    torch.manual_seed(0)
    modes, noise = torch.randn(REGIONS, MODES, 3, SIZE).double(), torch.rand(REGIONS).double() + 0.5
    templates, view = torch.randn(VIEWS, REGIONS, 3, SIZE).double(), torch.tensor([0, 1, 1, 0, 1])
    appearance = Appearance(templates, Subspace(modes, noise), torch.ones(VIEWS, REGIONS))
    descent = Descent.of(appearance, Parts(1, 3, 0.1), torch.zeros(0))
    features = torch.randn(REGIONS, MEMBERS, 1, 2, 9).double()
    misfit, gradient, hessian = descent.linearise(descent.residuals(features, view), view, simultaneous)

    for region in range(REGIONS):
        for member in range(MEMBERS):
            template, values, deviation = (
                templates[view[member], region],
                modes[region, :, 0],
                noise[region].sqrt(),
            )
            residual = features[region, member].flatten() - template[0]
            # The appearance weights have a unit Gaussian prior, which adds a row for each.
            prior = torch.cat([values.T / deviation, torch.eye(MODES)])
            target = torch.cat([residual / deviation, torch.zeros(MODES)])
            weights = torch.linalg.lstsq(prior, target[:, None]).solution[:, 0]
            slopes = template[1:] + simultaneous * torch.einsum("m,mjd->jd", weights, modes[region, :, 1:])
            joint = torch.cat([torch.cat([slopes.T / deviation, torch.zeros(MODES, 2)]), prior], 1)
            step = torch.linalg.lstsq(joint, (target - prior @ weights)[:, None]).solution[:2, 0]

            assert_close(torch.linalg.solve(hessian[region, member], gradient[region, member]), step)
            assert_close(misfit[region, member], (target - prior @ weights).square().sum() / SIZE)


def test_probabilistic_pca_finds_the_noise_and_the_modes():
    torch.manual_seed(0)
    truth = torch.randn(2, 12)
    values = torch.randn(4000, 2) @ truth + 0.3 * torch.randn(4000, 12)
    found = Subspace.of(torch.stack([values, 2 * values, -values], 1)[:, None], 2)
    modes = found.modes[0]
    assert found.noise.item() == pytest.approx(0.09, rel=0.05)
    assert_close(modes[:, 0].T @ modes[:, 0], truth.T @ truth, atol=0.3, rtol=0.1)
    assert_close(modes[:, 1], 2 * modes[:, 0])


@pytest.mark.parametrize("sampler", [Parts(0, 3, 0.1), Holistic(0)], ids=["parts", "holistic"])
def test_the_jacobian_of_the_features_matches_finite_differences(sampler, prior):
    """At a shape that is stretched from the layout, so that the composition counts."""
    mean, modes = prior.shapes.mean.double(), prior.shapes.departures[0, ..., :2].double()
    descriptor = Descriptor(nn.Identity(), nn.Identity(), [sampler]).over(mean)
    x, y = pixel_grid((chip.SIDE, chip.SIDE), mean).unbind(-1)
    maps, sampler = (
        torch.stack([(x / 25).sin() + y / 90, (y / 30).cos() * x / 80])[None],
        descriptor.samplers[0],
    )
    stretch = mean.new_tensor([[0.8, 0.1], [0, 1.05]])
    shape, directions = mean @ stretch, torch.einsum("nip,ij->njp", basis(mean, modes), stretch)
    frame = Similarity(mean.new_tensor([[0.7, 0.1]]), mean.new_zeros(1, 2))

    def features(points):
        return read(maps, sampler.places(points[None, None], frame[:, None])).flatten(1)

    slopes = descriptor.jets(0, maps, shape[None], frame).transpose(0, 1)[:, :, 1:]
    descents = sampler.steepest_descent(slopes, basis(mean, modes))[:, 0]
    motions = sampler.motions(shape[None], directions[None], basis(mean, modes))[0]
    for column, direction in enumerate(directions.unbind(-1)):
        numeric = (features(shape + 1e-3 * direction) - features(shape - 1e-3 * direction)) / 2e-3
        analytic = torch.einsum("kl,kld->kd", motions[..., column], descents)
        assert (analytic - numeric).norm() < 0.05 * numeric.norm()


def test_projection_finds_the_view_and_the_weights_of_a_shape(prior):
    model = ShapeModel(prior.shapes.mean + prior.shapes.displacements, prior.shapes.departures)
    view = torch.arange(len(model.means))
    weights = torch.zeros(len(view), model.modes.shape[-1]).index_fill(1, torch.tensor([0]), 0.5)
    shapes = Similarity(torch.tensor([2, 0.5]), torch.ones(2))(model(view, weights)[0])
    frames, found, costs = model.project(shapes)
    assert costs.argmin(1).tolist() == view.tolist()
    assert_close(frames[view, view](model(view, found[view, view])[0]), shapes, atol=0.02, rtol=0)
