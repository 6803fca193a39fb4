"""Time FSNLR against stock GPyTorch exact GPs with Adam, to the same held-out error on MUCT.

    python benchmarks/regression.py path/to/muct76-opencv.csv

Both sides fit one GP for each coordinate of each turned camera, to the same standardised displacements,
with a fifth of the people held out. Each is timed for its training and one prediction. FSNLR runs with its
defaults. The stock GPs start from GPyTorch's defaults and stop as soon as their held-out error is about
FSNLR's. If their time runs out first, the ratio is a lower bound.
"""

import argparse
import csv
import time
from dataclasses import dataclass
from pathlib import Path

import gpytorch
import torch
from torch import Tensor

from facegp.geometry.similarity import align
from facegp.regression.folds import held_out_folds
from facegp.regression.nonlinear import FullySparseGP
from facegp.regression.scaling import Scaling

EYE_CORNERS = (27, 32)
SAME_ERROR = 1.002  # the stock GPs may stop this far above FSNLR's error
LEARNING_RATE = 0.1  # as in GPyTorch's tutorials


@dataclass(frozen=True)
class Examples:
    inputs: Tensor  # [M, D], in eye distances
    targets: Tensor  # [M, D]
    observed: Tensor  # [M, D]
    people: Tensor  # [M]

    def __getitem__(self, rows: Tensor) -> "Examples":
        return Examples(self.inputs[rows], self.targets[rows], self.observed[rows], self.people[rows])

    def error(self, predicted: Tensor) -> float:
        """The mean distance to the observed points, in percent of the eye distance."""
        distances = (predicted - self.targets).unflatten(1, (-1, 2)).norm(dim=-1)
        return 100 * float(distances[self.observed[:, ::2]].mean())


@dataclass(frozen=True)
class Run:
    seconds: float
    steps: int
    error: float

    def __str__(self) -> str:
        return f"error {self.error:.4f} after {self.steps:2} steps and {self.seconds:6.2f} s"


class StockGP(gpytorch.models.ExactGP):
    """A batch of independent exact GPs on inputs [D, M, 1] and targets [D, M]."""

    def __init__(self, inputs: Tensor, targets: Tensor) -> None:
        batch = inputs.shape[:1]
        super().__init__(inputs, targets, gpytorch.likelihoods.GaussianLikelihood(batch_shape=batch))
        self.mean = gpytorch.means.ZeroMean(batch_shape=batch)
        base = gpytorch.kernels.RBFKernel(batch_shape=batch)
        self.kernel = gpytorch.kernels.ScaleKernel(base, batch_shape=batch)

    def forward(self, inputs: Tensor) -> gpytorch.distributions.MultivariateNormal:
        return gpytorch.distributions.MultivariateNormal(self.mean(inputs), self.kernel(inputs))


class StockRegressor:
    """One StockGP for each set of coordinates that are observed in the same rows, in single precision."""

    def __init__(self, train: Examples) -> None:
        self.scaling = Scaling()
        inputs, targets = self.scaling.fit(train.inputs, train.targets, train.observed, train.people)
        patterns, pattern = train.observed.byte().unique(dim=1, return_inverse=True)
        self.groups = []
        for number, rows in enumerate(patterns.T.bool()):
            outputs = pattern == number
            model = StockGP(inputs[rows].T[outputs, :, None].float(), targets[rows].T[outputs].float())
            self.groups.append((outputs, model))
        parameters = [parameter for _, model in self.groups for parameter in model.parameters()]
        self.optimiser = torch.optim.Adam(parameters, lr=LEARNING_RATE)

    def step(self) -> None:
        self.optimiser.zero_grad()
        for _, model in self.groups:
            likelihood = gpytorch.mlls.ExactMarginalLogLikelihood(model.likelihood, model.train())
            (-likelihood(model(*model.train_inputs), model.train_targets).sum()).backward()
        self.optimiser.step()

    @torch.no_grad()
    def predict(self, inputs: Tensor) -> Tensor:
        standard = self.scaling(inputs).float()
        mean = torch.zeros_like(standard)
        with gpytorch.settings.skip_posterior_variances():
            for outputs, model in self.groups:
                mean[:, outputs] = model.eval()(standard.T[outputs, :, None]).mean.T
        return self.scaling.prediction(inputs, mean, torch.zeros_like(mean)).mean


def read_muct(path: Path, camera: str) -> Examples:
    """Each frontal shape with that camera's. Rows named ir… are mirrored copies, and are left out."""
    with path.open(newline="") as file:
        rows = [row for row in csv.reader(file) if row[0][1].isdigit()]
    shapes = {row[0][:6]: torch.tensor([float(value) for value in row[2:]]).view(-1, 2) for row in rows}
    shots = [name[:5] for name, shape in shapes.items() if name[5] == "a" and shape.any(1).all()]
    frontal, turned = (torch.stack([shapes[shot + letter] for shot in shots]) for letter in ("a", camera))
    visible = turned.any(-1)  # a hidden point is written as (0, 0)

    mean = (frontal - frontal.mean(1, keepdim=True)).mean(0)
    frontal = align(frontal, mean / mean[EYE_CORNERS[0]].dist(mean[EYE_CORNERS[1]]))
    turned = align(turned, frontal, visible)
    people = torch.tensor([int(shot[1:4]) for shot in shots])
    return Examples(frontal.flatten(1), turned.flatten(1), visible.repeat_interleave(2, 1), people)


def run_fsnlr(train: Examples, test: Examples) -> Run:
    start = time.perf_counter()
    regressor = FullySparseGP().fit(train.inputs, train.targets, train.observed, train.people)
    predicted = regressor(test.inputs).mean
    return Run(time.perf_counter() - start, regressor.steps, test.error(predicted))


def run_stock(train: Examples, test: Examples, goal: float, limit: float) -> Run:
    """Train until the held-out error is at most `goal`, or `limit` seconds pass. The checks are free."""
    began = time.perf_counter()
    regressor, steps = StockRegressor(train), 0
    training = time.perf_counter() - began
    while True:
        checking = time.perf_counter()
        error = test.error(regressor.predict(test.inputs))
        checked = time.perf_counter()
        if error <= goal or checked - began > limit:
            return Run(training + checked - checking, steps, error)
        regressor.step()
        training, steps = training + time.perf_counter() - checked, steps + 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("landmarks", type=Path, help="MUCT's muct76-opencv.csv")
    parser.add_argument("--cameras", nargs="+", choices="bcde", default="bcde")
    parser.add_argument("--limit", type=float, default=32, help="seconds for the stock GPs on each camera")
    arguments = parser.parse_args()

    torch.optim.Adam([torch.zeros(1, requires_grad=True)]).step()  # the first optimiser imports much of torch
    ours, stock = [], []
    for camera in arguments.cameras:
        examples = read_muct(arguments.landmarks, camera)
        held = held_out_folds(examples.people, 5)[0]
        train, test = examples[~held], examples[held]
        ours.append(run_fsnlr(train, test))
        goal = SAME_ERROR * ours[-1].error
        stock.append(run_stock(train, test, goal, arguments.limit))
        print(f"camera {camera}: {train.inputs.shape[1]} GPs on {len(train.inputs)} rows")
        print(f"  FSNLR  {ours[-1]}")
        print(f"  stock  {stock[-1]}{'' if stock[-1].error <= goal else ', out of time'}", flush=True)

    our_seconds, stock_seconds = (sum(run.seconds for run in runs) for runs in (ours, stock))
    our_steps, stock_steps = (max(sum(run.steps for run in runs), 1) for runs in (ours, stock))
    # Unlike the ratio, this does not depend on where each side starts.
    print(f"seconds a step: FSNLR {our_seconds / our_steps:.3f}, stock {stock_seconds / stock_steps:.3f}")
    print(f"ratio {stock_seconds / our_seconds:.1f}")


if __name__ == "__main__":
    main()
