"""A feature extractor: the positive and negative parts of the image's two derivatives."""

import torch
from kornia.filters import spatial_gradient


class SplitGradients(torch.nn.Module):
    def forward(self, chips):
        slopes = spatial_gradient(chips)[:, 0]
        return torch.cat([slopes, -slopes], 1).relu()
