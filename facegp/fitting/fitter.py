"""Locate, search and judge: people's models and images to annotations."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial

import torch
from torch import Tensor

from facegp.batching import in_slices
from facegp.fitting.annotations import Annotations, Verdict
from facegp.fitting.flow import Flow
from facegp.fitting.judge import Judge
from facegp.fitting.locator import Faces, Inspector, Locator, Proposals, anchors_in_boxes
from facegp.fitting.search import Search
from facegp.fitting.solver import Fits, Term
from facegp.geometry.album import Album
from facegp.geometry.pyramid import inside
from facegp.models.chip import Chips
from facegp.models.cohort import Cohort
from facegp.models.descriptor import Described
from facegp.models.person import PersonModel
from facegp.tensors import Movable

FAINT_ODDS, UNCONVINCING = 2.0, 0.5  # the detector's log-odds, and a fit's confidence
RETRIED = 0.95  # the confidence below which a fit is searched again
# Fitted at once on a CPU, which bounds the memory that a crowd takes. A GPU's share follows its batch.
MOST_FACES, MOST_STARTS, STARTS_PER_IMAGE = 160, 640, 16


@dataclass(frozen=True)
class Fitter(Movable):
    terms: Mapping[str, Term]
    search: Search  # from a detection
    retry: Search | None  # for a doubtful fit
    follow: Search  # from neighbouring frames
    locator: Locator
    inspector: Inspector
    judge: Judge
    # A good fit with this likeness rules out smaller faces. With half of it, those under half its size.
    sure_likeness: float
    leap: Search | None = None  # from frames further away; by default `follow`
    flow: Flow | None = None  # spares the fit in a frame that its neighbours explain

    def annotate(self, cohort: Cohort, album: Album, boxes: Tensor | None = None) -> Annotations:
        """The person in each grey image. `boxes` [B, 4] skip the locator, except where they are NaN."""
        best = Annotations.empty(len(album), cohort.first)
        wanted = torch.ones_like(best.fitted)
        if boxes is not None and (boxed := boxes.isfinite().all(1)).any():
            rough = self.inspector(album, Proposals(boxed.nonzero()[:, 0], anchors_in_boxes(boxes[boxed])))
            best = self._improved(best, cohort, album, self.inspector(album, rough), given=True)
            wanted = ~boxed
        for faces, smallest in self.sweeps(album, wanted):
            best = best if faces is None else self._improved(best, cohort, album, faces)
            alike = best.likeness * best.unit > self.sure_likeness * smallest
            wanted &= ~(alike & (best.verdict == Verdict.OK))
        return best

    def sweeps(self, album: Album, wanted: Tensor) -> Iterator[tuple[Faces | None, Tensor]]:
        """Each sweep's new faces, if it has any, and the least eye distance [B] that has been sought.

        Only the images that are `wanted` [B] are swept, and the caller clears it as they are settled.
        """
        plans = [self.locator.sweeps(pyramid.size) for pyramid in album.pyramids]
        known: Faces | None = None
        for sweep in range(max(map(len, plans))):
            images, proposed, faces = wanted.nonzero()[:, 0], [], None
            if not len(images):
                return
            for home, some in album.split(images):
                if sweep < len(plans[home]):
                    found = self.locator(album.pyramids[home], album.place[images[some]], sweep)
                    proposed.append(replace(found, image=album.members(home)[found.image]))
            if any(len(found.image) for found in proposed):
                faces = self.inspector.confirmed(album, proposed[0].cat(proposed), known)
                known = faces if known is None else Faces.cat([known, faces])
            smallest = torch.tensor([plan[: sweep + 1][-1] for plan in plans], device=images.device)
            yield faces, smallest[album.home]

    def fit(
        self, cohort: Cohort, album: Album, faces: Faces, search: Search, shapes: Tensor | None = None
    ) -> Annotations:
        """One annotation for each face, from its anchors or from `shapes` [F, N, 2] in its image."""

        def fitted(part: slice) -> Annotations:
            some, starts = faces[part], None if shapes is None else shapes[part]
            anchors = some.anchors if starts is None else cohort.first.markup.anchor_points(starts)
            chips = describe(cohort.first, album, Proposals(some.image, anchors))
            return cohort[some.image].map(partial(self._judged, search), chips, some, starts)

        images = 0 if faces.image.is_cpu else len(album)
        most = min(max(MOST_FACES, images), max(MOST_STARTS, STARTS_PER_IMAGE * images) // search.starts)
        parts = in_slices(fitted, len(faces.image), max(1, most))
        return Annotations.cat(parts or [Annotations.empty(0, cohort.first)])

    def solve(
        self,
        model: PersonModel,
        chips: Described,
        faces: Proposals,
        search: Search,
        shapes: Tensor | None = None,
    ) -> Fits:
        """`fit` for one person, before its judgement."""
        to_grid = chips.to_image.inverse()
        if shapes is None:
            starts = search.from_anchors(model, to_grid(faces.anchors))
        else:
            starts = search.from_shapes(model, to_grid(shapes))
        # Beyond the image a chip only repeats its border. All starts skip the same parts, to compare fairly.
        expected = starts.frame[:, 0].then(chips.to_image)(model.shape.means[starts.view[:, 0]])
        return search(model, chips.maps, starts, list(self.terms.values()), inside(expected, chips.sizes))

    def followed(
        self, cohort: Cohort, album: Album, images: Tensor, shapes: Tensor, search: Search
    ) -> Annotations:
        """The person in the images numbered `images` [F], from a guess at their landmarks [F, N, 2]."""
        anchors = cohort.first.markup.anchor_points(shapes)
        certain = shapes.new_full((len(shapes),), torch.inf)
        # A calibrated confidence notices a lost face by itself; any other needs the detector's word.
        faces = Faces(images, anchors, certain, -certain)
        faces = self.inspector(album, faces) if cohort.first.calibration is None else faces
        return self.fit(cohort, album, faces, search, shapes)

    def _judged(
        self, search: Search, model: PersonModel, chips: Described, faces: Faces, shapes: Tensor | None
    ) -> Annotations:
        return self.judge(model, chips, self.solve(model, chips, faces, search, shapes), faces)

    def _improved(
        self, best: Annotations, cohort: Cohort, album: Album, faces: Faces, given: bool = False
    ) -> Annotations:
        """`best`, with these faces in the place of any that are less like the person.

        Unless the user has `given` it, what neither the detector nor the fit believes in is no face at all.
        """
        in_profile = (faces.profile > faces.odds) & (faces.odds < self.inspector.threshold)
        profiles = torch.zeros_like(best.fitted).index_fill(0, faces.image[in_profile], True) & ~best.fitted
        best = replace(best, verdict=best.verdict.masked_fill(profiles, Verdict.PROFILE))
        if not len((faces := faces[~in_profile]).image):
            return best
        found = self._searched(cohort, album, faces)
        own = faces.image == torch.arange(len(best), device=faces.image.device)[:, None]
        if cohort.first.calibration is not None and not given:
            own = own & ((faces.odds > FAINT_ODDS) | (found.confidence > UNCONVINCING))
        merit, winner = _merit(found).where(own, -torch.inf).max(1)
        beaten = (merit > _merit(best)).nonzero()[:, 0]
        return best.put(beaten, found[winner[beaten]])

    def _searched(self, cohort: Cohort, album: Album, faces: Faces) -> Annotations:
        found = self.fit(cohort, album, faces, self.search)
        doubtful = (found.confidence < RETRIED).nonzero()[:, 0]
        if self.retry is None or not len(doubtful):
            return found
        again = self.fit(cohort, album, faces[doubtful], self.retry)
        better = again.confidence > found.confidence[doubtful]
        return found.put(doubtful[better], again[better])


def describe(model: PersonModel, album: Album, faces: Proposals) -> Described:
    """The features around each face, which are the same for everyone of one prior."""
    chips = Chips.cut(album, faces.image, faces.anchors)
    return Described(model.descriptor(chips.pixels), chips.to_image, album.sizes[faces.image])


def _merit(annotations: Annotations) -> Tensor:
    """[B]: a stranger may fit well, but the person's own templates do not help on them."""
    return (annotations.likeness + 0.05 * annotations.confidence).nan_to_num(-1e6)
