"""Training the detector on labelled faces pasted into made-up scenes."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import torch
from pytorch_lightning import LightningModule
from pytorch_lightning.utilities.types import OptimizerLRScheduler
from torch import Tensor
from torch.nn.functional import avg_pool2d, binary_cross_entropy_with_logits

from facegp.geometry.frame import face_frame
from facegp.geometry.pyramid import Pyramid
from facegp.geometry.similarity import Similarity
from facegp.geometry.warp import pixel_grid, sample
from facegp.models.detector import STRIDE, UNITS, Detector
from facegp.training import augmentation
from facegp.training.augmentation import chance, uniform

PORTRAIT_SIDE, PORTRAIT_UNIT = 160, 36.0
SCENE_SIDE = 64
MAX_ROLL = math.radians(38)


def portrait(image: Tensor, anchors: Tensor) -> tuple[Tensor, Tensor]:
    """A grey image [1, H, W] with anchors [5, 2], cut to an upright [1, 160, 160] with its anchors."""
    placed = Similarity(torch.tensor([PORTRAIT_UNIT, 0]), torch.full((2,), PORTRAIT_SIDE / 2))
    to_image = placed.inverse().then(face_frame(anchors))
    crop = Pyramid(image[None]).crop(torch.tensor([0]), to_image[None], (PORTRAIT_SIDE, PORTRAIT_SIDE))
    return crop[0], to_image.inverse()(anchors)


@dataclass
class Scenes:
    """Endless batches of (images [B, 1, 64, 64], anchors [B, 5, 2], is a face [B], is a profile [B])."""

    portraits: Tensor  # [M, 1, 160, 160]
    anchors: Tensor  # [M, 5, 2]
    profiles: Tensor  # [M], bool
    weights: Tensor  # [M], how often each is drawn
    batch_size: int = 64

    def __iter__(self) -> Iterator[tuple[Tensor, Tensor, Tensor, Tensor]]:
        backgrounds = torch.cat([augmentation.clutter(50, PORTRAIT_SIDE) for _ in range(12)])
        while True:
            yield self._batch(backgrounds)

    def _batch(self, backgrounds: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        count = self.batch_size
        chosen = torch.multinomial(self.weights, count, replacement=True)
        # Faces upside down or far too large are the hardest things that are not faces.
        present, upturned, huge = (torch.rand(count) < share for share in (0.85, 0.07, 0.06))
        unit = uniform(math.log(UNITS[0] * 0.92), math.log(UNITS[1] * 1.08), count).exp()
        unit = torch.where(huge, uniform(50, 110, count), unit)
        roll = MAX_ROLL * uniform(-1, 1, count) * uniform(0.3, 1.3, count).clamp_max(1)
        roll = roll + upturned * uniform(0.6 * math.pi, 1.4 * math.pi, count)
        flipped = torch.rand(count) < 0.5
        stretch = torch.stack(
            [uniform(0.88, 1.12, count) * (1 - 2 * flipped), uniform(0.88, 1.12, count)], -1
        )
        to_scene = Similarity(_polar(unit, roll), SCENE_SIDE * uniform(0.2, 0.8, count, 2))

        # Drawn at twice the size and halved, as an octave of a pyramid is.
        fine = (2 * SCENE_SIDE, 2 * SCENE_SIDE)
        grid = (pixel_grid(fine, unit).flatten(0, 1) - 0.5) / 2
        places = (to_scene.inverse()(grid) / stretch[:, None]).unflatten(1, fine)
        faces = avg_pool2d(sample(self.portraits[chosen], places * PORTRAIT_UNIT + PORTRAIT_SIDE / 2), 2)
        places = places[:, ::2, ::2]
        faces = augmentation.disguise(faces, places)

        radii = torch.stack([uniform(0.8, 1.6, count), uniform(1.1, 1.9, count)], -1)
        head = augmentation.ellipses(places, torch.zeros(count, 2), radii).maximum(chance(0.3, count))
        behind = backgrounds[torch.randint(len(backgrounds), (count,))]
        view = Similarity(
            _polar(uniform(0.5, 2.2, count), roll * 9), PORTRAIT_SIDE * uniform(0.3, 0.7, count, 2)
        )
        around = pixel_grid((SCENE_SIDE, SCENE_SIDE), unit).flatten(0, 1) - SCENE_SIDE / 2
        behind = sample(behind, view(around).unflatten(1, (SCENE_SIDE, SCENE_SIDE)))
        behind = behind.lerp(torch.rand(count, 1, 1, 1), uniform(-0.1, 1, count, 1, 1, 1))
        images = augmentation.relight(behind.lerp(faces, head * present[:, None, None, None]))

        anchors = to_scene((self.anchors[chosen] - PORTRAIT_SIDE / 2) / PORTRAIT_UNIT * stretch[:, None])
        anchors = torch.where(flipped[:, None, None], anchors[:, [1, 0, 2, 4, 3]], anchors)
        real = present & ~upturned & ~huge
        return images, anchors, real & ~self.profiles[chosen], real & self.profiles[chosen]


def _polar(length: Tensor, angle: Tensor) -> Tensor:
    return length[:, None] * torch.stack([angle.cos(), angle.sin()], -1)


class DetectorTraining(LightningModule):
    """The cells nearest a face's centre must fire and place its anchors; those far from it must not fire."""

    def __init__(self, learning_rate: float = 6e-3) -> None:
        super().__init__()
        self.detector, self.learning_rate = Detector(), learning_rate

    def training_step(self, batch: tuple[Tensor, Tensor, Tensor, Tensor]) -> Tensor:
        images, anchors, is_face, is_profile = batch
        cells, frame = self.detector(images), face_frame(anchors)
        centres = STRIDE * pixel_grid((cells.face.shape[1], cells.face.shape[2]), images)
        distance = (centres - frame.shift[:, None, None]).norm(dim=-1) / STRIDE

        def classification(logits: Tensor, present: Tensor) -> Tensor:
            hit, near = ((distance < reach) & present[:, None, None] for reach in (0.75, 1.6))
            losses = binary_cross_entropy_with_logits(logits, hit.float(), reduction="none")
            return (losses * (hit | ~near)).sum() / len(images)

        near = (distance < 1.2) & is_face[:, None, None]
        misses = (cells.anchors - anchors[:, None, None]).norm(dim=-1).mean(-1) / frame.scale[:, None, None]
        error = (misses * near).sum() / near.sum().clamp_min(1)
        finding = classification(cells.face, is_face) + 0.5 * classification(cells.profile, is_profile)
        self.log_dict({"anchor_error": error, "finding": finding}, prog_bar=True)
        return finding + 15 * error

    def configure_optimizers(self) -> OptimizerLRScheduler:
        optimiser = torch.optim.AdamW(self.parameters(), self.learning_rate, weight_decay=0.05)
        schedule = torch.optim.lr_scheduler.OneCycleLR(
            optimiser, self.learning_rate, self.trainer.max_steps, pct_start=0.1
        )
        return {"optimizer": optimiser, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}
