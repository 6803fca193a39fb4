"""Synthesising a person's views, and building their model from them (sections 4 and 6 of the pose paper)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from facegp.enrolment.attaching import attach, labelling_habits
from facegp.enrolment.references import Portrait, Reference, portray, refitted
from facegp.enrolment.views import Views, expression_moves, nearness, neutralise, synthesise
from facegp.errors import InputError
from facegp.fitting.fitter import Fitter
from facegp.geometry.landmarks import Landmarks
from facegp.geometry.principal import principal_modes
from facegp.geometry.similarity import Similarity
from facegp.models.appearance import Appearance, Subspace
from facegp.models.nrsfm import reconstruct
from facegp.models.person import PersonModel
from facegp.models.shape import ShapeModel
from facegp.models.shape3d import Shape3D
from facegp.prior import Looks, Prior
from facegp.synthesis.poses import aligned, alignment
from facegp.synthesis.textures import Textures
from facegp.tensors import Movable

UNLEARNT_NOISE = 0.12  # of a template's variance, where no prior says how far real views depart from it


@dataclass(frozen=True)
class Modeller(Movable):
    prior: Prior
    labeller: Fitter  # finds the prior's landmarks on a reference
    expressions: list[Tensor]  # FAP values [68] of the expressions to allow for
    parting: Tensor  # FAP values [68] that part the lips
    textures: Textures
    expressiveness: float  # each expression's deviation, as a share of its FAP values
    pooled: float | None  # if set, all views make one PCA model that keeps this share of the variance
    own_3d: bool  # whether the 3D model is reconstructed from the person's views
    other: Prior | None = None  # the prior with another descriptor, which `labeller` cannot use

    def __call__(self, references: Sequence[Reference]) -> PersonModel:
        portraits = self._portraits(references)
        if (
            len(portraits) > 1
            and self.other is None
            and self.prior.looks
            and not all(p.direct for p in portraits)
        ):
            # Labels are attached to the landmarks as this person's model finds them, not as anyone's does.
            best = int(neutralise(self._in_face_frame(portraits)[1], self.prior)[1].argmax())
            first = replace(self, pooled=None, own_3d=False)._model(portraits[best : best + 1])
            portraits = [
                p if i == best else refitted(p, first, self.labeller) for i, p in enumerate(portraits)
            ]
        return self._model(portraits)

    def _in_face_frame(self, portraits: list[Portrait]) -> tuple[Similarity, Tensor]:
        """The maps [R] from the portraits' grids to the face frame, and their shapes [R, N, 2] there."""
        on_grids = Landmarks.from_points(torch.stack([portrait.shape for portrait in portraits]))
        frames = alignment(on_grids, self.prior.shapes.mean, self.prior.markup)
        return frames, frames(on_grids.points)

    def _model(self, portraits: list[Portrait]) -> PersonModel:
        prior, (frames, shapes) = self.other or self.prior, self._in_face_frame(portraits)
        neutrals, reliance = neutralise(shapes, prior)
        neutral = (neutrals * (reliance / reliance.sum())[:, None, None]).sum(0)
        means, variances = (values[0] for values in prior.regression(neutral[None], prior.markup))
        moves = expression_moves(neutral, prior.markup, self.expressions)
        shape3d = self._shape3d(prior, neutral, means, moves)
        shares, attachment, habits, refined = nearness(shapes, means), None, None, None
        if not all(portrait.direct for portrait in portraits):
            labels = Landmarks.stack([portrait.labels for portrait in portraits])
            labels, markups = (
                replace(labels, points=frames(labels.points)),
                (prior.markup, portraits[0].markup),
            )
            attachment = attach(shapes, labels, reliance, neutral, markups, self.parting)
            habits = labelling_habits(attachment, shapes, labels, shares)
            # Points that are the prior's own landmarks have been fitted by their appearance already.
            refined = attachment(means) + habits if markups[0] != markups[1] else None
        views = synthesise(prior, portraits, shares, means, moves[..., :2], self.textures, refined)

        if self.pooled is None:
            shape = ShapeModel(means, self._modes(prior, means, variances, moves, shape3d))
            appearance = [self._appearance(prior, views, level) for level in range(len(views.posed))]
        else:
            shape, appearance = pooled(views, self.pooled)
        learnt = self.pooled is None and bool(prior.looks)
        offsets = prior.anchor_offsets[: len(shape.means)]
        return replace(
            prior.typical,
            shape=shape,
            anchors=prior.markup.anchor_points(shape.means) + offsets,
            appearance=appearance,
            typical=[looks.real[:, :, 0] for looks in prior.looks] if learnt else [],
            shape3d=shape3d,
            calibration=prior.calibration if learnt else None,
            attachment=attachment,
            habits=habits if self.pooled is None else None,
            detail=self._detail(views),
            framing=min(portrait.framing for portrait in portraits),
        )

    def _portraits(self, references: Sequence[Reference]) -> list[Portrait]:
        if not references:
            raise InputError("a person's model needs at least one labelled reference")
        first = references[0]
        for other in references:
            if other.landmarks.size != first.landmarks.size:
                raise InputError(
                    f"{first.name} has {first.landmarks.size} points and {other.name} has "
                    f"{other.landmarks.size}; label one person's references in one markup"
                )
        portraits = []
        for reference in sorted(references, key=lambda reference: not reference.required):
            try:
                portraits.append(portray(reference, self.prior, self.labeller))
            except InputError:
                if reference.required or not portraits:
                    raise
        return portraits

    def _shape3d(self, prior: Prior, neutral: Tensor, means: Tensor, moves: Tensor) -> Shape3D:
        if self.own_3d:
            views = torch.cat([neutral[None], means, neutral + moves[..., :2]])
            own = reconstruct(Landmarks.from_points(views), prior.markup)
            # A few synthetic views span less than a real face does, so other people's modes come too.
            return Shape3D(
                own.mean, torch.cat([own.modes, prior.shapes.shape3d.modes]), own.noise.clamp_min(0.01)
            )
        general = prior.shapes.shape3d
        outline = aligned(neutral, general.mean[:, :2], prior.markup)
        return replace(general, mean=torch.cat([outline, general.mean[:, 2:]], 1))

    def _modes(
        self, prior: Prior, means: Tensor, variances: Tensor, moves: Tensor, shape3d: Shape3D
    ) -> Tensor:
        """[V, N, 2, P]: other people's departures, as wide as the regressor is unsure; then expressions."""
        departures = prior.shapes.departures
        widths = (variances.sum((1, 2)) / departures.square().sum((1, 2, 3))).clamp(1, 4).sqrt()
        cameras = shape3d.fit(means, steps=1).rotation[:, :2]
        turned = torch.einsum("vij,enj->vnie", cameras, moves)
        return torch.cat([widths[:, None, None, None] * departures, self.expressiveness * turned], -1)

    def _appearance(self, prior: Prior, views: Views, level: int) -> Appearance:
        posed, changes = views.posed[level], views.expressive[level] - views.posed[level][0]
        templates, gap = _expected(prior.looks[level], posed) if prior.looks else (posed, _unlearnt(posed))
        return Appearance(templates, gap.widened(self.expressiveness * changes), prior.trust(posed.shape[1]))

    def _detail(self, views: Views) -> Appearance | None:
        if views.detail is None or self.pooled is not None:
            return None
        return Appearance(views.detail, _unlearnt(views.detail), torch.ones_like(views.detail[:, :, 0, 0]))


def pooled(views: Views, share: float) -> tuple[ShapeModel, list[Appearance]]:
    """The classical AAM: one mean, and PCA modes of shape and of appearance."""
    mean = views.shapes.mean(0, keepdim=True)
    appearance = []
    for jets in map(torch.cat, zip(views.posed, views.expressive, strict=True)):
        template = jets.mean(0, keepdim=True)
        trust = torch.ones_like(template[:, :, 0, 0])
        appearance.append(Appearance(template, Subspace.of(jets - template, share), trust))
    return ShapeModel(mean, principal_modes(views.shapes - mean, share)[None]), appearance


def _expected(looks: Looks, synthetic: Tensor) -> tuple[Tensor, Subspace]:
    return looks.real + looks.share[..., None, None] * (synthetic - looks.synthetic), looks.gap


def _unlearnt(templates: Tensor) -> Subspace:
    noise = UNLEARNT_NOISE * templates[:, :, 0].var() + 1e-6
    return Subspace(templates[:0].transpose(0, 1), noise.expand(templates.shape[1]))
