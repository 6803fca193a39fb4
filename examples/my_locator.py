"""A face locator: Kornia's YuNet, which downloads its weights when it is first made."""

import torch
from kornia.contrib import FaceDetector

from facegp.fitting.locator import Proposals


class YuNet:
    def __init__(self):
        self.detect = FaceDetector()

    def sweeps(self, size):
        return [0]  # one sweep, for faces of every size

    def __call__(self, pyramid, images, sweep):
        grey = pyramid.octave(0, images).detach()
        found = self.detect.to(grey.device)(255 * grey.expand(-1, 3, -1, -1))
        anchors = torch.cat(found)[:, 4:14].reshape(-1, 5, 2)
        # YuNet marks the eyes' centres, and the anchors are their outer corners.
        eyes = anchors[:, :2].lerp(anchors[:, :2].flip(1), -0.22)
        owners = torch.cat([image.expand(len(faces)) for image, faces in zip(images, found, strict=True)])
        return Proposals(owners, torch.cat([eyes, anchors[:, 2:]], 1))
