"""Feature extractors and normalisers. Each maps images [B, C, H, W] to images of the same size."""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d, pad


class Orientations(nn.Module):
    """The gradient of the square-rooted grey image, rectified along each of `count` directions."""

    kernels: Tensor

    def __init__(self, count: int = 8) -> None:
        super().__init__()
        angles = torch.arange(count)[:, None, None, None] * (2 * math.pi / count)
        sobel = torch.tensor([[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]]) / 8
        self.register_buffer("kernels", angles.cos() * sobel + angles.sin() * sobel.T, persistent=False)

    def forward(self, images: Tensor) -> Tensor:
        roots = pad((images + 0.01).sqrt(), (1, 1, 1, 1), mode="replicate")
        # With one input channel the layout is ambiguous, and channels-last is several times faster.
        kernels = torch.empty_like(self.kernels, memory_format=torch.channels_last).copy_(self.kernels)
        return conv2d(roots, kernels).relu_()


class LocalNorm(nn.Module):
    """Divide by the root of the channels' energy nearby. Energy below `floor`² is taken for noise."""

    def __init__(self, floor: float = 0.008) -> None:
        super().__init__()
        self.floor = floor

    def forward(self, features: Tensor) -> Tensor:
        energy = pad(features.square().sum(1, keepdim=True), (1, 1, 1, 1))
        energy = energy[..., :-2, :].add(energy[..., 1:-1, :], alpha=2).add_(energy[..., 2:, :])
        energy = energy[..., :-2].add(energy[..., 1:-1], alpha=2).add_(energy[..., 2:])
        return features * energy.div_(16).add_(self.floor**2).rsqrt_()


class Standardise(nn.Module):
    """Give the middle of each image, where the face is, a mean of zero and a deviation of one."""

    def forward(self, images: Tensor) -> Tensor:
        margin = images.shape[-1] // 4
        face = images[..., margin:-margin, margin:-margin]
        variance, mean = torch.var_mean(face, (1, 2, 3), keepdim=True)
        return (images - mean) * (variance + 1e-5).rsqrt()


def halving_kernel() -> Tensor:
    """[4, 4], binomial."""
    taps = torch.tensor([1.0, 3, 3, 1]) / 8
    return taps[:, None] * taps


def halved(features: Tensor, kernel: Tensor) -> Tensor:
    """Features [B, C, H, W] at half the resolution, each channel blurred by a `halving_kernel`."""
    channels = features.shape[1]
    return conv2d(features, kernel.expand(channels, 1, 4, 4), None, 2, 1, 1, channels)
