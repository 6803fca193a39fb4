"""Train the bundled face detector on the open sets.

    python tools/train_detector.py MANIFEST OUTPUT [STEPS]

MANIFEST comes from `label_open_sets.py`.
"""

import sys
from collections import Counter
from pathlib import Path

import torch
from pytorch_lightning import Trainer, seed_everything
from safetensors.torch import save_file

from facegp.io.datasets import from_manifest
from facegp.io.images import read_grey
from facegp.io.markups import load_markup
from facegp.training.detector import DetectorTraining, Scenes, portrait

# London's profiles have no labels. The head keeps its place, so the face lies this far to one side.
PROFILE_SHIFT = 0.9  # outer eye-corner distances


def faces(manifest):
    """Yields (person, image, anchors, is a profile)."""
    markup = load_markup("ibug68")
    for example in from_manifest(manifest):
        anchors = markup.anchor_points(example.landmarks.points.float())
        yield example.person, example.image, anchors, False
        if example.image.parent.name == "neutral_front":
            shift = torch.tensor([PROFILE_SHIFT, 0]) * (anchors[1] - anchors[0]).norm()
            for side, sign in (("left", -1), ("right", 1)):
                for image in example.image.parents[1].glob(f"*_{side}_profile/{example.image.name[:3]}_*"):
                    yield example.person, image, anchors + sign * shift, True


def main(manifest, output, steps=9000):
    seed_everything(0)
    people, images, anchors, profiles = zip(*faces(Path(manifest)), strict=True)
    crops, anchors = zip(*map(portrait, map(read_grey, images), anchors), strict=True)
    profiles, counts = torch.tensor(profiles), Counter(people)
    weights = torch.tensor([counts[person] ** -0.3 for person in people]) * (1 - 0.5 * profiles)
    training = DetectorTraining()
    trainer = Trainer(max_steps=int(steps), logger=False, enable_checkpointing=False)
    trainer.fit(training, Scenes(torch.stack(crops), torch.stack(anchors), profiles, weights))
    save_file({name: value.contiguous() for name, value in training.detector.state_dict().items()}, output)


if __name__ == "__main__":
    main(*sys.argv[1:])
