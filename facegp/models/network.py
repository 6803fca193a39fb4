"""Features that can be learnt: the fixed orientations, and a small network's correction to them."""

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d

from facegp.models.features import Orientations, halved, halving_kernel

NOISE_FLOOR = 0.008  # the contrast below which there is nothing to describe


class FeatureNetwork(nn.Module):
    """Images [B, 1, S, S] to features [B, count, S/2, S/2]. Untrained, they are the halved orientations.

    The network reads and corrects them in units of the local contrast, so it need not learn about light.
    """

    smoothing: Tensor

    def __init__(self, count: int = 8, width: int = 24) -> None:
        super().__init__()
        self.orientations = Orientations(count)
        self.register_buffer("smoothing", halving_kernel(), persistent=False)
        last = nn.ConvTranspose2d(width, count, 4, stride=2, padding=1, bias=False)
        nn.init.zeros_(last.weight)
        self.correction = nn.Sequential(
            nn.Conv2d(count + 1, width, 4, stride=2, padding=1),
            nn.ReLU(),
            nn.Conv2d(width, width, 3, padding=2, dilation=2),
            nn.ReLU(),
            last,
        )

    def forward(self, images: Tensor) -> Tensor:
        fixed = halved(self.orientations(images), self.smoothing)
        contrast = (avg_pool2d(fixed.square().sum(1, keepdim=True), 5, 1, 2) + NOISE_FLOOR**2).sqrt()
        roots = (avg_pool2d(images, 2) + 0.01).sqrt()
        brightness = (roots - avg_pool2d(roots, 9, 1, 4, count_include_pad=False)) / 4
        return fixed + contrast * self.correction(torch.cat([fixed, brightness], 1) / contrast)
