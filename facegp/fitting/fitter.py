"""Locate, search and judge: a person's model and images to annotations."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from facegp.fitting.annotations import Annotations, Verdict
from facegp.fitting.judge import Judge
from facegp.fitting.locator import Faces, Inspector, Locator, Proposals, anchors_in_boxes
from facegp.fitting.search import Search
from facegp.fitting.solver import Fits, Term
from facegp.geometry.pyramid import Pyramid, inside
from facegp.geometry.similarity import Similarity
from facegp.models.chip import Chips
from facegp.models.person import PersonModel
from facegp.tensors import Movable

FAINT_ODDS, UNCONVINCING = 2.0, 0.5  # the detector's log-odds, and a fit's confidence
RETRIED = 0.95  # the confidence below which a fit is searched again
MOST_FACES = 64  # fitted at once on a CPU, which bounds the memory that a crowd takes


@dataclass(frozen=True)
class Fitter(Movable):
    terms: Mapping[str, Term]
    search: Search  # from a detection
    retry: Search | None  # for a doubtful fit
    follow: Search  # from a neighbouring frame
    locator: Locator
    inspector: Inspector
    judge: Judge
    # A good fit with this likeness rules out smaller faces. With half of it, those under half its size.
    sure_likeness: float

    def annotate(self, model: PersonModel, pyramid: Pyramid, boxes: Tensor | None = None) -> Annotations:
        """The person in each grey image. `boxes` [B, 4] skip the locator, except where they are NaN."""
        best = Annotations.empty(len(pyramid), model)
        wanted = torch.arange(len(pyramid), device=best.verdict.device)
        if boxes is not None and (boxed := boxes.isfinite().all(1)).any():
            rough = self.inspector(pyramid, Proposals(wanted[boxed], anchors_in_boxes(boxes[boxed])))
            best = self._improved(best, model, pyramid, self.inspector(pyramid, rough), given=True)
            wanted = wanted[~boxed]

        known: Faces | None = None
        for sweep, smallest in enumerate(self.locator.sweeps(pyramid.size)):
            if not len(wanted):
                break
            if len((proposals := self.locator(pyramid, wanted, sweep)).image):
                faces = self.inspector.confirmed(pyramid, proposals, known)
                known = faces if known is None else Faces.cat([known, faces])
                best = self._improved(best, model, pyramid, faces)
            settled = (best.verdict == Verdict.OK) & (
                best.likeness * best.unit > self.sure_likeness * smallest
            )
            wanted = wanted[~settled[wanted]]
        return best

    def fit(
        self, model: PersonModel, pyramid: Pyramid, faces: Faces, search: Search, shapes: Tensor | None = None
    ) -> Annotations:
        """One annotation for each face, from its anchors or from `shapes` [F, N, 2] in its image."""
        maps, fits, to_image = self.solve(model, pyramid, faces, search, shapes)
        return self.judge(model, maps, fits, faces, to_image, pyramid.size)

    def solve(
        self,
        model: PersonModel,
        pyramid: Pyramid,
        faces: Proposals,
        search: Search,
        shapes: Tensor | None = None,
    ) -> tuple[list[Tensor], Fits, Similarity]:
        """`fit` before its judgement: the chips' feature maps, the fits, and the maps from grid to image."""
        anchors = faces.anchors if shapes is None else model.markup.anchor_points(shapes)
        chips = Chips.cut(pyramid, faces.image, anchors)
        maps, to_grid = model.descriptor(chips.pixels), chips.to_image.inverse()
        if shapes is None:
            starts = search.from_anchors(model, to_grid(anchors))
        else:
            starts = search.from_shapes(model, to_grid(shapes))
        # Beyond the image a chip only repeats its border. All starts skip the same parts, to compare fairly.
        expected = starts.frame[:, 0].then(chips.to_image)(model.shape.means[starts.view[:, 0]])
        fits = search(model, maps, starts, list(self.terms.values()), inside(expected, pyramid.size))
        return maps, fits, chips.to_image

    def followed(self, model: PersonModel, pyramid: Pyramid, shapes: Tensor) -> Annotations:
        """The person in each image, from where their landmarks [B, N, 2] were a moment away."""
        images = torch.arange(len(pyramid), device=shapes.device)
        anchors, certain = model.markup.anchor_points(shapes), shapes.new_full((len(shapes),), torch.inf)
        # A calibrated confidence notices a lost face by itself; any other needs the detector's word.
        faces = Faces(images, anchors, certain, -certain)
        faces = self.inspector(pyramid, faces) if model.calibration is None else faces
        return self.fit(model, pyramid, faces, self.follow, shapes)

    def _improved(
        self, best: Annotations, model: PersonModel, pyramid: Pyramid, faces: Faces, given: bool = False
    ) -> Annotations:
        """`best`, with these faces in the place of any that are less like the person.

        Unless the user has `given` it, what neither the detector nor the fit believes in is no face at all.
        """
        in_profile = (faces.profile > faces.odds) & (faces.odds < self.inspector.threshold)
        profiles = torch.zeros_like(best.fitted).index_fill(0, faces.image[in_profile], True) & ~best.fitted
        best = replace(best, verdict=best.verdict.masked_fill(profiles, Verdict.PROFILE))
        faces, most = faces[~in_profile], MOST_FACES if faces.image.is_cpu else max(MOST_FACES, len(pyramid))
        for first in range(0, len(faces.image), most):
            some = faces[first : first + most]
            found = self._searched(model, pyramid, some)
            own = some.image == torch.arange(len(best), device=some.image.device)[:, None]
            if model.calibration is not None and not given:
                own = own & ((some.odds > FAINT_ODDS) | (found.confidence > UNCONVINCING))
            merit, winner = _merit(found).where(own, -torch.inf).max(1)
            beaten = (merit > _merit(best)).nonzero()[:, 0]
            best = best.put(beaten, found[winner[beaten]])
        return best

    def _searched(self, model: PersonModel, pyramid: Pyramid, faces: Faces) -> Annotations:
        found = self.fit(model, pyramid, faces, self.search)
        doubtful = (found.confidence < RETRIED).nonzero()[:, 0]
        if self.retry is None or not len(doubtful):
            return found
        again = self.fit(model, pyramid, faces[doubtful], self.retry)
        better = again.confidence > found.confidence[doubtful]
        return found.put(doubtful[better], again[better])


def _merit(annotations: Annotations) -> Tensor:
    """[B]: a stranger may fit well, but the person's own templates do not help on them."""
    return (annotations.likeness + 0.05 * annotations.confidence).nan_to_num(-1e6)
