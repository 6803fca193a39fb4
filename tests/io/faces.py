"""Small images and faces for the tests of label files."""

import numpy as np
from PIL import Image

from facegp.io.labels import Face, make_landmarks

HEIGHT, WIDTH = 90, 120


def photo(path, shade=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("L", (WIDTH, HEIGHT), shade).save(path)
    return path


def face_on(image, seed=0, count=12, **extras):
    return Face(make_landmarks(np.random.default_rng(seed).uniform(5, 85, (count, 2))), image, **extras)


def distance(a, b):
    return (a.landmarks.points - b.landmarks.points).abs().max().item()
