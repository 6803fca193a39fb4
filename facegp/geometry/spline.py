"""Carrying points along with others, by a thin-plate spline."""

import torch
from torch import Tensor


def spline_weights(controls: Tensor, queries: Tensor, smoothing: float = 1e-3) -> Tensor:
    """Weights [..., Q, N] such that `weights @ moved` is where the queries go when the controls move.

    Controls are [..., N, D] and queries [..., Q, D]. Affine motions are followed exactly. `smoothing`
    is relative to the controls' spread, and lets them coincide (Bookstein 1989).
    """
    dtype, controls, queries = controls.dtype, controls.double(), queries.double()
    centre = controls.mean(-2, keepdim=True)
    spread = (controls - centre).square().sum(-1, keepdim=True).mean(-2, keepdim=True).add(1e-12).sqrt()
    controls, queries = (controls - centre) / spread, (queries - centre) / spread
    count, affine = controls.shape[-2], controls.shape[-1] + 1

    def features(points: Tensor) -> Tensor:
        squared = (points[..., :, None, :] - controls[..., None, :, :]).square().sum(-1)
        bending = squared * squared.clamp_min(1e-12).log() / 2
        return torch.cat([bending, points, torch.ones_like(points[..., :1])], -1)

    upper = features(controls)
    lower = torch.nn.functional.pad(upper[..., count:].mT, (0, affine))
    ridge = torch.diag(controls.new_tensor([smoothing] * count + [-1e-9] * affine))
    system = torch.cat([upper, lower], -2) + ridge
    return torch.linalg.solve(system, features(queries), left=False)[..., :count].to(dtype)
