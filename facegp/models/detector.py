"""A small convolutional network that finds faces of one octave of sizes, and their anchors."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, interpolate
from torch.nn.utils.fusion import fuse_conv_bn_eval

from facegp.geometry.markup import ANCHORS
from facegp.geometry.warp import pixel_grid
from facegp.tensors import Batch

STRIDE = 8
UNITS = (11.0, 26.0)  # the sizes that it knows, as pixels to a face-frame unit


@dataclass(frozen=True)
class Cells(Batch):
    """What the detector says at every `STRIDE`-th pixel."""

    face: Tensor  # [B, h, w], the log-odds of a face within the range of poses
    profile: Tensor  # [B, h, w], the log-odds of a head in profile
    anchors: Tensor  # [B, h, w, 5, 2], in pixels


class Detector(nn.Module):
    """Grey images [B, 1, H, W] in 0..1 to `Cells`."""

    def __init__(self) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        inputs = 1
        for outputs, kernel, stride in (
            (16, 5, 2),
            (24, 3, 2),
            (32, 3, 1),
            (48, 3, 2),
            (48, 3, 1),
            (48, 3, 1),
        ):
            convolution = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
            layers += [convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)]
            inputs = outputs
        head = [nn.Conv2d(inputs, 96, 1), nn.ReLU(inplace=True), nn.Conv2d(96, 2 + 2 * len(ANCHORS), 1)]
        self.layers = nn.Sequential(*layers, *head)
        self.layers.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def frozen(self) -> Self:
        """Ready this detector for inference, by folding each batch norm into its convolution."""
        self.eval()
        for index, layer in enumerate(self.layers):
            if isinstance(layer, nn.BatchNorm2d) and isinstance(before := self.layers[index - 1], nn.Conv2d):
                self.layers[index - 1], self.layers[index] = fuse_conv_bn_eval(before, layer), nn.Identity()
        return self.requires_grad_(False)

    def forward(self, images: Tensor) -> Cells:
        outputs = self.layers(_without_lighting(images)).permute(0, 2, 3, 1)
        centres = pixel_grid((outputs.shape[1], outputs.shape[2]), outputs)[:, :, None]
        anchors = STRIDE * (centres + outputs[..., 2:].unflatten(-1, (-1, 2)))
        return Cells(outputs[..., 0], outputs[..., 1], anchors)


def _without_lighting(images: Tensor) -> Tensor:
    def local_mean(values: Tensor) -> Tensor:
        cells = avg_pool2d(avg_pool2d(values, 4, ceil_mode=True), 3, 1, 1, count_include_pad=False)
        return interpolate(cells, scale_factor=4, mode="bilinear")[..., : values.shape[2], : values.shape[3]]

    logarithm = (images + 0.03).log()
    detail = logarithm - local_mean(logarithm)
    return detail / (local_mean(detail.abs()) + 0.04)
