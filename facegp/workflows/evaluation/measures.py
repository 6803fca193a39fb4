"""What is measured on each image, and how a set of images is summed up."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from facegp.geometry.landmarks import Landmarks
from facegp.geometry.markup import Markup
from facegp.models.calibration import FAILURE

FAILED_NME, CAPPED_NME = 100 * FAILURE, 10.0  # percent of the eye distance
PAPER_AREA, PAPER_FAILURE = 140 * 150, 5.0  # the papers' faces in pixels, and their failure to annotate
FACE_AREA = 160 * 180  # in square millimetres, as the expression paper assumes
DIAGONAL = 2.3  # of the box around a face's usual points, in eye distances

Values = dict[str, np.ndarray]  # for each measure [n], NaN for an image that it leaves out


@dataclass(frozen=True)
class Measure:
    heading: str
    statistic: Literal["mean", "sum", "deviation"] = "mean"
    decimals: int = 2


MEASURES = {
    "nme": Measure("NME"),
    "nme_all": Measure("NME with outline"),
    "failed": Measure("Failed, %", decimals=1),
    "auc": Measure("AUC", decimals=3),
    "rmse": Measure("RMSE, px"),
    "rmse_all": Measure("RMSE with outline, px"),
    "paper_rmse": Measure("Papers' RMSE, px"),
    "paper_failures": Measure("Failures", "sum", decimals=0),
    "paper_rmse_all": Measure("Scaled RMSE of all, px"),
    "paper_error": Measure("Error, px"),
    "paper_deviation": Measure("Deviation, px", "deviation"),
    "paper_error_mm": Measure("Error, mm"),
    "paper_deviation_mm": Measure("Deviation, mm", "deviation"),
}


def measure_images(predicted: Tensor, truth: Landmarks, markup: Markup | None) -> Values:
    """Every one of `MEASURES` for points [n, N, 2], NaN where there is no prediction, against labels [n, N].

    Hidden labels are masked. An image that lacks a prediction for a visible label has failed.
    """
    truth, inner = truth.to(torch.float64), _inner(truth, markup)
    distances = (predicted.to(truth.points) - truth.points).norm(dim=-1)

    def mean(values: Tensor, counted: Tensor) -> Tensor:
        return values.where(counted, 0).sum(1) / counted.sum(1)

    percent = 100 / _unit(truth, markup)
    nme, nme_all = ((mean(distances, c) * percent).nan_to_num(torch.inf) for c in (inner, truth.visible))
    rmse, rmse_all = (mean(distances.square(), counted).sqrt() for counted in (inner, truth.visible))
    to_paper = (PAPER_AREA / _box(truth).prod(1)).sqrt().nan_to_num(posinf=torch.nan)
    annotated = rmse * to_paper <= PAPER_FAILURE
    error = (mean(distances, inner) * to_paper).where(annotated, torch.nan)
    millimetres = error * (FACE_AREA / PAPER_AREA) ** 0.5
    values = {
        "nme": nme.clamp_max(CAPPED_NME),
        "nme_all": nme_all.clamp_max(CAPPED_NME),
        "failed": 100.0 * (nme > FAILED_NME),
        "auc": (1 - nme / FAILED_NME).clamp_min(0),  # its mean is the area under the cumulative errors
        "rmse": rmse,
        "rmse_all": rmse_all,
        "paper_rmse": (rmse * to_paper).where(annotated, torch.nan),
        "paper_failures": ~annotated,
        "paper_rmse_all": rmse_all * to_paper,
        "paper_error": error,
        "paper_deviation": error,
        "paper_error_mm": millimetres,
        "paper_deviation_mm": millimetres,
    }
    return {name: each.double().numpy(force=True) for name, each in values.items()}


def can_be_scored(truth: Landmarks, markup: Markup | None) -> Tensor:
    """[n], false for labels that give no unit or no inner point."""
    return (_unit(truth, markup) > 0) & _inner(truth, markup).any(1)


def _unit(truth: Landmarks, markup: Markup | None) -> Tensor:
    """[n], the distance between the outer eye corners. Without a markup, the labels' box stands in."""
    return _box(truth).norm(dim=1) / DIAGONAL if markup is None else markup.eye_distance(truth.with_nan())


def _inner(truth: Landmarks, markup: Markup | None) -> Tensor:
    inner = truth.visible.clone()
    inner[:, markup.outline if markup else []] = False
    return inner


def _box(truth: Landmarks) -> Tensor:
    """[n, 2], the width and height of the visible points."""
    seen = truth.visible[..., None]
    return truth.points.where(seen, -torch.inf).amax(1) - truth.points.where(seen, torch.inf).amin(1)
