"""Synthesising a person's views, and building their model from them (sections 4 and 6 of the pose paper)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

import torch
from torch import Tensor

from facegp.batching import for_each
from facegp.enrolment.attaching import labelling_habits
from facegp.enrolment.references import Portrait, Reference, portray, refitted, usable
from facegp.enrolment.sitting import Sitting
from facegp.enrolment.views import Views, expression_moves, nearness, synthesise
from facegp.errors import InputError, attempt, insist, where_sound
from facegp.fitting.fitter import Fitter
from facegp.geometry.landmarks import Landmarks
from facegp.geometry.principal import principal_modes
from facegp.models.appearance import Appearance, Subspace
from facegp.models.attachment import Attachment
from facegp.models.nrsfm import reconstruct
from facegp.models.person import PersonModel
from facegp.models.shape import ShapeModel
from facegp.models.shape3d import Shape3D
from facegp.prior import Looks, Prior
from facegp.synthesis.poses import aligned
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
        return insist(self.many([references])[0])

    def many(self, people: Sequence[Sequence[Reference]]) -> list[PersonModel | InputError]:
        """Each person's model, or why their references give none. Together they take about half as long."""
        portraits = iter(portray([each for own in people for each in own], self.prior, self.labeller))
        outcomes = [attempt(self._usable, own, list(islice(portraits, len(own)))) for own in people]
        return where_sound(self._models, outcomes)

    def _usable(
        self, references: Sequence[Reference], outcomes: list[Portrait | InputError]
    ) -> list[Portrait]:
        portraits = usable(references, outcomes)
        if len(portraits) == 1 or self.other or not self.prior.looks or all(p.direct for p in portraits):
            return portraits
        # Labels are attached to the landmarks as this person's model finds them, not as anyone's does.
        best = int(Sitting.of(portraits, self.prior).reliance.argmax())
        [first] = replace(self, pooled=None, own_3d=False)._models([portraits[best : best + 1]])
        return [p if i == best else refitted(p, first, self.labeller) for i, p in enumerate(portraits)]

    def _models(self, people: list[list[Portrait]]) -> list[PersonModel]:
        """Whatever needs only shapes is worked out for everyone at once."""
        if not people:
            return []
        prior = self.other or self.prior
        sittings = [Sitting.of(portraits, prior) for portraits in people]
        neutrals = [sitting.neutral for sitting in sittings]
        means, variances = prior.regression(torch.stack(neutrals), prior.markup)
        moves = for_each(lambda neutral: expression_moves(neutral, prior.markup, self.expressions), neutrals)
        attachments = for_each(lambda sitting: sitting.attachment(prior.markup, self.parting), sittings)
        return list(map(partial(self._model, prior), people, sittings, means, variances, moves, attachments))

    def _model(
        self,
        prior: Prior,
        portraits: list[Portrait],
        sitting: Sitting,
        means: Tensor,
        variances: Tensor,
        moves: Tensor,
        attachment: Attachment | None,
    ) -> PersonModel:
        """From the regressed views [V, N, 2] with their variances, and the expressions' moves [E, N, 3]."""
        shape3d = self._shape3d(prior, sitting.neutral, means, moves)
        shares, habits, refined = nearness(sitting.shapes, means), None, None
        if attachment is not None:
            habits = labelling_habits(attachment, sitting.shapes, sitting.labels, shares)
            # Points that are the prior's own landmarks have been fitted by their appearance already.
            refined = attachment(means) + habits if sitting.markup != prior.markup else None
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
