"""Principal components."""

import torch
from torch import Tensor


def principal_mixtures(samples: Tensor, keep: int | float) -> tuple[Tensor, Tensor]:
    """Centred samples [..., n, D] to mixtures [..., M, n] and variances [..., min(n, D)], largest first.

    `mixtures @ samples` are the leading modes, each as long as its deviation. The same mixtures give the
    modes' derivatives from the samples'. `keep` is M, or below 1 the share of the variance to keep.
    """
    samples, (count, size) = samples.detach(), samples.shape[-2:]
    gram = samples @ samples.mT if count <= size else samples.mT @ samples
    variances, vectors = torch.linalg.eigh(gram.double() / count)
    variances, vectors = variances.flip(-1).clamp_min(1e-18).to(samples), vectors.flip(-1).to(samples)
    if 0 < keep < 1:
        keep = int((variances.cumsum(-1) < keep * variances.sum(-1, keepdim=True)).sum(-1).max()) + 1
    vectors = vectors[..., : int(keep)]
    if count > size:
        vectors = torch.nn.functional.normalize(samples @ vectors, dim=-2)
    return vectors.mT / count**0.5, variances


def principal_modes(samples: Tensor, keep: int | float) -> Tensor:
    """Centred shapes [..., n, N, 2] to modes [..., N, 2, M], each as long as its deviation."""
    flat = samples.flatten(-2)
    return (principal_mixtures(flat, keep)[0] @ flat).mT.unflatten(-2, (-1, 2))
