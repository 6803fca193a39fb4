"""How much of each FAP's motion every point takes: one at its feature point, and less around it.

Each function returns fields [N] by FAP number. The subject's right comes first in every pair of numbers,
because it is the image's left.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from facegp.geometry.markup import IRISES
from facegp.synthesis.anatomy import EYES, INNER_LIPS, OUTER_LIPS, Face
from facegp.synthesis.curves import bump

Fields = dict[int, Tensor]

JAW_CARRIES_LIP = 0.7  # the share of the jaw's shift and thrust that the lower lip's middle takes
EYEBALL_CARRIES_LIDS = 0.5
CHEEK_REACH, CHEEKBONE_REACH, CHIN_REACH = 0.5, 0.4, 0.35  # in distances between the outer eye corners


def lips(face: Face) -> Fields:
    """Each rim has five stations from corner to corner. A point on both rims takes half from each."""
    uppers, lowers = zip(INNER_LIPS, OUTER_LIPS, strict=True)
    upper, lower = face.masks(*uppers), face.masks(*lowers)  # [inner and outer, N]
    on_rim = upper.maximum(lower)
    share = on_rim / on_rim.sum(0).clamp_min(1)
    across = torch.stack([_across(face, name) for name in uppers])
    stations = bump(2 * across - across.new_tensor([-2, -1, 0, 1, 2])[:, None, None]) * share
    stretches = torch.stack([-across, across]).clamp(0, 1) * share
    return {
        **_numbered((9, 56, 4, 51, 8, 55), stations[1:4] * upper),
        **_numbered((11, 58, 5, 52, 10, 57), stations[1:4] * lower),
        **_numbered((13, 60, 12, 59), stations[::4]),
        **_numbered((7, 54, 6, 53), stretches),
        **_numbered((17, 16), (bump(across) * share * torch.stack([upper, lower])).sum(1)),
    }


def jaw(face: Face) -> Fields:
    """The jaw line moves most at the chin. Opening it leaves the lips to their own FAPs."""
    lowness = ((face.points[:, 1] - face.nose_base) / (face.chin - face.nose_base).clamp_min(0.1)).clamp(0, 1)
    jaw_line, lower_lip, inner_lip = face.masks("jaw", "lower_lip", "lower_inner_lip")
    opening = jaw_line * lowness
    carried = opening + JAW_CARRIES_LIP * lower_lip.maximum(inner_lip) * bump(_across(face, "lower_lip"))
    return {3: opening, 14: carried, 15: carried}


def eyes(face: Face) -> Fields:
    """A lid's points each cross their own share of the gap, so that 1024 lays it along the other lid."""
    lids = face.masks(*EYES[0], *EYES[1]).unflatten(0, (2, 2))  # [side, upper and lower, N]
    closing = lids * (face.eye_gaps.clamp_min(0) / face.units["IRISD"])[:, None]
    irises = face.masks(*IRISES)
    return {
        **_numbered((20, 22, 19, 21), closing),
        **_numbered((24, 23, 26, 25, 30, 29), irises.expand(3, -1, -1)),
        **_numbered((28, 27), irises + EYEBALL_CARRIES_LIDS * closing.sum(1)),
    }


def brows(face: Face) -> Fields:
    """Each brow has three stations, from its inner end to its outer one."""
    masks = face.masks("left_brow", "right_brow")
    outward = torch.stack([1 - _across(face, "left_brow"), 1 + _across(face, "right_brow")])  # 0 to 2
    stations = bump(outward - outward.new_tensor([0, 1, 2])[:, None, None]) * masks
    return _numbered((32, 31, 34, 33, 36, 35), stations) | _numbered((38, 37), bump(outward / 2) * masks)


def nose(face: Face) -> Fields:
    """The bridge stays, and the lower third moves as one."""
    lowness = face.masks("nose")[0] * bump((1.5 * face.points[:, 1] / face.units["ENS"] - 1).clamp_max(0))
    across = _across(face, "nose")
    return {62: lowness * (-across).clamp(0, 1), 61: lowness * across.clamp(0, 1), 63: lowness, 64: lowness}


def skin(face: Face) -> Fields:
    """No markup needs a point on the cheeks or the chin's boss, so these move whatever lies near."""
    (middle, lip_line), below_eyes = face.mouth_centre, 0.6 * face.units["ENS"]
    x = middle + middle.new_tensor([-0.6, 0.6, -0.42, 0.42, 0])
    y = torch.stack([face.nose_base, face.nose_base, below_eyes, below_eyes, (lip_line + 3 * face.chin) / 4])
    reach = x.new_tensor([CHEEK_REACH] * 2 + [CHEEKBONE_REACH] * 2 + [CHIN_REACH])
    distances = (face.points - torch.stack([x, y], -1)[:, None]).norm(dim=-1)
    return _numbered((40, 39, 42, 41, 18), bump(distances / reach[:, None]))


def _across(face: Face, region: str) -> Tensor:
    """Every point's x [N], as −1 at a region's left end and 1 at its right end."""
    x = face[region][:, 0]
    left, right = x.amin(), x.amax()
    return (2 * face.points[:, 0] - (left + right)) / (right - left).clamp_min(1e-6)


def _numbered(numbers: Sequence[int], fields: Tensor) -> Fields:
    return dict(zip(numbers, fields.flatten(0, -2).unbind(), strict=True))
