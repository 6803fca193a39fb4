"""From fitted points back through the fitter, the model, the warp and the regressors."""

from dataclasses import replace

import pytest
import torch
from torch.nn.functional import interpolate

from facegp.annotator import Annotator
from facegp.enrolment.references import Reference
from facegp.geometry.landmarks import Landmarks
from facegp.io.config import configure
from facegp.workflows.assembly import make_fitter, make_modeller, make_prior
from tests.conftest import CPU
from tests.people import MARKUP, shot

NAMES = ("image", "reference", "landmarks", "lengthscale", "noise", "features")


@pytest.fixture(scope="module")
def pipeline():
    """Named inputs in double precision, and a function of them: a fixed mixture of the fitted points."""
    config = configure("fit")
    prior = make_prior(config, CPU)
    modeller = make_modeller(config, replace(prior, relabel=False)).to(torch.float64)
    fitter = make_fitter(config, CPU).to(torch.float64)
    regressors = [each.requires_grad_() for (each,) in modeller.prior.regression.regressors]
    inputs = {
        "image": shot(0, 14).image.double() / 255,
        "reference": shot().image.double() / 255,
        "landmarks": shot().points.double(),
        "features": modeller.prior.descriptor.features.kernels,
    }
    mixture = torch.randn(68, 2, generator=torch.Generator().manual_seed(0)).double()

    def outcome():
        model = modeller([Reference(inputs["reference"], Landmarks.from_points(inputs["landmarks"]), MARKUP)])
        return (Annotator(model, fitter).annotate([inputs["image"]]).points[0] * mixture).sum()

    for tensor in inputs.values():
        tensor.requires_grad_()
    outcome().backward()
    # Only the views that survive the search have a say.
    used = max(regressors, key=lambda each: each.likelihood.noise_covar.raw_noise.grad.abs())
    inputs["lengthscale"] = used.kernel.base_kernel.raw_lengthscale
    inputs["noise"] = used.likelihood.noise_covar.raw_noise
    return inputs, outcome, {name: tensor.grad for name, tensor in inputs.items()}


@pytest.mark.parametrize("name", NAMES)
def test_gradients_are_finite_and_match_finite_differences(pipeline, name):
    inputs, outcome, gradients = pipeline
    tensor, gradient = inputs[name], gradients[name]
    assert gradient.isfinite().all()
    assert gradient.abs().max() > 0

    torch.manual_seed(1)
    direction = torch.randn_like(tensor)
    if tensor.ndim == 3:  # smooth, so that few rectifiers switch
        direction = interpolate(direction[None, :, :24, :24], tensor.shape[1:], mode="bilinear")[0]
    step, values = 1e-7 if name in ("image", "reference", "features") else 1e-5, []
    with torch.no_grad():
        for move in (step, -2 * step):
            tensor += move * direction
            values.append(outcome())
        tensor += step * direction
    assert float((gradient * direction).sum()) == pytest.approx(
        float(values[0] - values[1]) / (2 * step), rel=0.02
    )


def test_ordinary_inference_builds_no_graph(annotator, modeller):
    assert not modeller([shot().reference]).appearance[0].templates.requires_grad
    assert not annotator.annotate([shot().image]).points.requires_grad
