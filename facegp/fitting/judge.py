"""From finished fits to annotations: the user's points, the pose, the confidence and the verdict."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from facegp.fitting.annotations import Annotations, Verdict
from facegp.fitting.evidence import Evidence
from facegp.fitting.locator import Faces
from facegp.fitting.solver import Fits, damped_step
from facegp.geometry.frame import face_frame
from facegp.geometry.markup import CORNERS
from facegp.geometry.pyramid import inside
from facegp.models.descriptor import Described, read
from facegp.models.person import PersonModel

COVERED = 1.5  # the surprise above which a point counts as not visible
MOST_OUTSIDE = 0.12  # the share of a good fit's landmarks that may lie beyond the image
DISAGREEMENT = 0.115  # with the detector, in face-frame units, at which an uncalibrated fit is a toss-up
DETAIL_WEIGHT = 0.08  # of each feature around a user's point; they are far from independent


@dataclass(frozen=True)
class Judge:
    temperature: float  # of the blend of the surviving members, for each landmark; 0 takes the cheapest
    freedom: float  # the deviation of a user's point from its attachment, in face-frame units
    least_confidence: float
    least_likeness: float

    def __call__(self, model: PersonModel, chips: Described, fits: Fits, faces: Faces) -> Annotations:
        maps, shapes = chips.maps, model.shape(fits.view, fits.weights)[0]
        frames, shares = fits.frame.then(chips.to_image[:, None]), self._shares(fits.cost / model.markup.size)
        shape = (shares * frames(shapes)).sum(1)
        points = (shares * frames(self._points(model, maps[-1], fits, shapes))).sum(1)

        evidence, (angles, depth) = Evidence.of(model, maps, fits), _pose(model, shape)
        offsets = (model.anchors - model.markup.anchor_points(model.shape.means))[fits.view[:, 0]]
        anchors = model.markup.anchor_points(shape) + frames[:, 0].turn(offsets)
        confidence, error = _confidence(model, evidence, anchors, faces)
        confidence = confidence * fits.cost[:, 0].isfinite()
        turn = angles[:, :2]
        causes = {
            Verdict.UNLIKE: (evidence.likeness < self.least_likeness) & bool(model.typical),
            Verdict.DOUBTFUL: ~(confidence >= self.least_confidence),
            Verdict.OUTSIDE: (~inside(shape, chips.sizes)).float().mean(1) > MOST_OUTSIDE,
            Verdict.TURNED: ((turn < model.reach[0]) | (turn > model.reach[1])).any(1)
            | (faces.profile > faces.odds),
        }
        verdict = torch.zeros_like(faces.image)
        for cause, applies in causes.items():  # a later one overrides
            verdict = verdict.masked_fill(applies, cause)

        unit = frames.scale[:, 0]
        hidden = (evidence.surprise > COVERED) | (model.descents[-1].trust.T[fits.view[:, 0]] < 0.5)
        uncertainty, hidden = _at_points(model, torch.stack([error * unit[:, None], hidden.to(shape)]))
        if model.attachment is not None:
            points = points.where(model.attachment.placed[:, None], torch.nan)
        visible = (hidden < 0.5) & inside(points, chips.sizes)
        return Annotations(
            points, verdict, confidence, angles, depth, uncertainty, visible, shape, unit, evidence.likeness
        )

    def _shares(self, costs: Tensor) -> Tensor:
        """[F, S, 1, 1]"""
        extra = (costs - costs[:, :1]).nan_to_num(0, 1e6)
        return (-extra / max(self.temperature, 1e-9)).softmax(1)[..., None, None]

    def _points(self, model: PersonModel, maps: Tensor, fits: Fits, shapes: Tensor) -> Tensor:
        """The user's points [F, S, Q, 2] in the face frame, each after one step on its own appearance."""
        points = shapes if model.attachment is None else model.attachment(shapes)
        points = points if model.habits is None else points + model.habits[fits.view]
        if (descent := model.detail_descent) is None or not self.freedom:
            return points
        view = fits.view.flatten()
        residuals = descent.residuals(
            read(maps, model.descriptor.samplers[-1].places(points, fits.frame)), view
        )
        misfit, gradient, hessian = descent.linearise(residuals, view, simultaneous=False)
        pull = (DETAIL_WEIGHT * self.freedom**2 / (descent.noise * (1 + misfit)))[..., None]
        step = damped_step(pull * gradient, pull[..., None] * hessian)
        return points + step.transpose(0, 1).reshape(points.shape)


def reshaped(model: PersonModel, found: Annotations, shape: Tensor) -> Annotations:
    """Annotations whose landmarks have moved a little, to `shape` [F, N, 2]. Points and pose follow."""
    moves, (angles, depth) = shape - found.shape, _pose(model, shape)
    moves = moves if model.attachment is None else (moves.mT @ model.attachment.weights.T).mT
    return replace(found, points=found.points + moves, shape=shape, angles=angles, depth=depth)


def _pose(model: PersonModel, shape: Tensor) -> tuple[Tensor, Tensor]:
    """The angles [F, 3] of landmarks [F, N, 2], and the depths [F, Q] of the user's points."""
    pose = model.shape3d.fit(shape)
    return pose.angles, _at_points(model, model.shape3d.landmarks(pose)[..., 2])


def _at_points(model: PersonModel, values: Tensor) -> Tensor:
    return values if model.attachment is None else model.attachment.spread(values)


def _confidence(
    model: PersonModel, evidence: Evidence, anchors: Tensor, faces: Faces
) -> tuple[Tensor, Tensor]:
    """The probability [F] that each fit is right, and each landmark's expected error [F, N].

    `anchors` [F, 5, 2] are where the detector should have put them, if the fit is.
    """
    is_face = (faces.odds + 3).sigmoid()
    if (calibration := model.calibration) is not None:
        return is_face * calibration.confidence(evidence.summary), calibration.expected_error(
            evidence.surprise
        )
    # With no learnt appearance, the only independent witness is the detector.
    apart = (anchors - faces.anchors).norm(dim=-1)[:, CORNERS].mean(1) / face_frame(faces.anchors).scale
    return is_face * ((DISAGREEMENT - apart) / 0.015).sigmoid(), torch.full_like(evidence.surprise, torch.nan)
