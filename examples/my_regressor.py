"""A regressor: one slope from each coordinate's input to its displacement."""

import torch

from facegp.regression.base import Regressor
from facegp.regression.scaling import Scaling


class SharedSlope(Regressor):
    def __init__(self):
        super().__init__()
        self.scaling = Scaling()  # checks the arguments, masks them and standardises the displacement
        for name in ("slopes", "noise"):
            self.register_buffer(name, torch.empty(0))

    @torch.inference_mode(False)  # gradients may pass through the buffers later
    def fit(self, inputs, targets, observed, people):
        inputs, moves = self.scaling.fit(inputs, targets, observed, people)
        self.slopes = observed.any(0) * (inputs * moves).sum() / (inputs[observed].square().sum() + 1)
        self.noise = ((moves - self.slopes * inputs)[observed].square().sum() + 1) / (observed.sum() + 1)
        return self

    def forward(self, inputs):
        return self.scaling.prediction(inputs, self.slopes * self.scaling(inputs), self.noise)
