"""Which view each example belongs to."""

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from facegp.geometry.landmarks import Landmarks
from facegp.geometry.markup import Markup
from facegp.synthesis.poses import OUTLINE_WEIGHT

FRONTAL = "frontal"
ALIKE, ALIKE_SHARE = 0.02, 0.35  # two views are one within this distance, or this share of their size
NOVEL = 0.07  # a free pose this far from every view needs a new one
FEWEST, USUAL, MOST_VIEWS = 6, 30, 12  # examples in a view that is found by clustering, and such views


def sort_into_views(
    moves: Landmarks, names: list[str], is_reference: Tensor, markup: Markup, clusters: int | None
) -> tuple[list[str], Tensor, Tensor]:
    """The views' names, each row's view [M], and each view's mean displacement [V, N, 2].

    `moves` [M, N] are displacements from the frontal shapes. Rows beyond `names` are mirror images.
    """
    weights = moves.visible.float()
    weights[:, markup.outline] *= OUTLINE_WEIGHT**2
    names = names if clusters is None else [""] * len(names)
    views = list(dict.fromkeys([FRONTAL, *filter(None, names)]))
    view = torch.tensor([views.index(name) if name else -1 for name in names])
    if len(is_reference) > len(names):
        view = torch.cat([view, _mirror_views(moves, weights, view, views)])
    view[is_reference] = 0

    free = view < 0
    centres = _means(moves, view, len(views))
    novel = free & (_distances(moves.points, weights, centres).amin(1) > NOVEL)
    if clusters is None:
        wanted = int(novel.sum()) // USUAL if len(views) > 1 else max(2, int(free.sum()) // USUAL)
        clusters = min(MOST_VIEWS, wanted)
    if clusters and free.any():
        found = _cluster(moves[free], weights[free], centres, clusters)
        views, centres = views + [""] * len(found), torch.cat([centres, found])
    view[free] = _distances(moves.points[free], weights[free], centres).argmin(1)
    return views, view, _means(moves, view, len(views))


def _mirror_views(moves: Landmarks, weights: Tensor, view: Tensor, views: list[str]) -> Tensor:
    """The views of the mirror images. One that is like no other is added to `views`."""
    count = len(view)
    originals, mirrored = _means(moves[:count], view, len(views)), _means(moves[count:], view, len(views))
    usual = weights.mean(0).expand(len(views), -1)
    apart, nearest = _distances(mirrored, usual, originals).min(1)
    sizes = _distances(mirrored, usual, torch.zeros_like(originals[:1]))[:, 0]
    itself = _distances(mirrored, usual, originals).diagonal() < (ALIKE_SHARE * sizes).clamp_min(ALIKE)
    for index in range(len(originals)):
        if itself[index] or index == 0:
            nearest[index] = index
        elif apart[index] > ALIKE_SHARE * sizes[index]:
            nearest[index] = len(views)
            views.append(f"{views[index]}_mirrored")
    return torch.where(view < 0, view, nearest[view])


def _cluster(moves: Landmarks, weights: Tensor, fixed: Tensor, count: int) -> Tensor:
    """The best of several runs of k-means++ beside fixed centres [V, N, 2]: at most `count` new ones."""
    best, least = fixed[:0], torch.inf
    for _ in range(8):
        centres = fixed
        for _ in range(count):
            chances = _distances(moves.points, weights, centres).amin(1).square() + 1e-12
            centres = torch.cat([centres, (moves.points * moves.visible[..., None])[chances.multinomial(1)]])
        for _ in range(20):
            apart, nearest = _distances(moves.points, weights, centres).min(1)
            sizes = nearest.bincount(minlength=len(centres))[len(fixed) :]
            found = _means(moves, nearest, len(centres))[len(fixed) :][
                sizes >= min(FEWEST, len(nearest) // 2)
            ]
            centres = torch.cat([fixed, found])
        if (total := float(apart.square().sum())) < least:
            best, least = found, total
    return best


def _means(moves: Landmarks, view: Tensor, count: int) -> Tensor:
    """[count, N, 2], over the visible points of each view's rows."""
    members, seen = one_hot(view + 1, count + 1)[:, 1:].T.float(), moves.visible[..., None].float()
    totals = (members @ (moves.points * seen).flatten(1)).view(count, -1, 2)
    return totals / (members @ seen[..., 0]).clamp_min(1)[..., None]


def _distances(points: Tensor, weights: Tensor, centres: Tensor) -> Tensor:
    """Root-mean-square distances [M, V] of displacements [M, N, 2], with weights [M, N], from centres."""
    shares = weights / weights.sum(1, keepdim=True)
    own = (shares * points.square().sum(-1)).sum(1, keepdim=True)
    cross = (shares[..., None] * points).flatten(1) @ centres.flatten(1).T
    return (own - 2 * cross + shares @ centres.square().sum(-1).T).clamp_min(0).sqrt()
