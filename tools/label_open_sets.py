"""Model-label the open sets with MediaPipe, for training the bundled prior and locator.

    python tools/label_open_sets.py DATA OUTPUT

DATA holds `london/` and `pointing04/`. OUTPUT receives one `.pts` file for each image and a
`manifest.csv` for `facegp train`. MediaPipe 0.10.21 needs numpy < 2, so run this in an
environment of its own.
"""

import csv
import re
import sys
from pathlib import Path

import cv2
import mediapipe
import numpy as np

# The mesh vertices nearest to the iBUG points, and the iBUG point that each becomes in a mirror.
VERTICES = [
    *(127, 234, 93, 132, 58, 136, 150, 176, 152, 400, 379, 365, 288, 361, 323, 454, 356),
    *(70, 63, 105, 66, 107, 336, 296, 334, 293, 300),
    *(168, 197, 5, 4, 98, 97, 2, 326, 327),
    *(33, 160, 158, 133, 153, 144, 362, 385, 387, 263, 373, 380),
    *(61, 40, 37, 0, 267, 270, 291, 321, 314, 17, 84, 91),
    *(78, 82, 13, 312, 308, 317, 14, 87),
]
MIRROR = [
    *range(16, -1, -1),
    *range(26, 16, -1),
    *(27, 28, 29, 30, 35, 34, 33, 32, 31),
    *(45, 44, 43, 42, 47, 46, 39, 38, 37, 36, 41, 40),
    *(54, 53, 52, 51, 50, 49, 48, 59, 58, 57, 56, 55, 64, 63, 62, 61, 60, 67, 66, 65),
]
CROP = 384
MAX_PAN = 60
MAX_DISAGREEMENT = 0.035  # between crops, in outer eye-corner distances

mesh = mediapipe.solutions.face_mesh.FaceMesh(static_image_mode=True, refine_landmarks=True)


def detect(rgb):
    faces = mesh.process(np.ascontiguousarray(rgb)).multi_face_landmarks
    if not faces:
        return None
    return np.array([(p.x, p.y) for p in faces[0].landmark])[VERTICES] * rgb.shape[1::-1] - 0.5


def label(image):
    """The median over turned and mirrored crops, or None where they disagree."""
    rgb = cv2.cvtColor(cv2.imread(str(image)), cv2.COLOR_BGR2RGB)
    if (rough := detect(rgb)) is None:
        return None
    centre, height = rough.mean(0), np.ptp(rough[:, 1])
    votes = []
    for angle, share in ((-6, 0.4), (0, 0.35), (6, 0.45)):
        move = cv2.getRotationMatrix2D(tuple(centre), angle, share * CROP / height)
        move[:, 2] += CROP / 2 - centre
        crop = cv2.warpAffine(rgb, move, (CROP, CROP), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
        back = cv2.invertAffineTransform(move)
        for mirrored in (False, True):
            if (points := detect(crop[:, ::-1] if mirrored else crop)) is not None:
                points = points[MIRROR] * (-1, 1) + (CROP - 1, 0) if mirrored else points
                votes.append(points @ back[:, :2].T + back[:, 2])
    if len(votes) < 4:
        return None
    points = np.median(votes, 0)
    spread = np.linalg.norm(np.array(votes) - points, axis=-1)[:, 17:].mean()
    return points if spread < MAX_DISAGREEMENT * np.linalg.norm(points[36] - points[45]) else None


def london(data):
    for image in sorted(data.glob("london/*/*.jpg")):
        expression, pose = image.parent.name.split("_", 1)
        if "profile" not in pose:
            view = "frontal" if (expression, pose) == ("neutral", "front") else image.parent.name
            yield f"london{image.stem[:3]}", image, view


def pointing(data):
    for image in sorted(data.glob("pointing04/Person*/*.jpg")):
        tilt, pan = map(int, re.findall(r"[+-]\d+", image.stem))
        if abs(pan) <= MAX_PAN:
            yield image.parent.name, image, "frontal" if tilt == pan == 0 else ""


def main(data, output):
    output.mkdir(parents=True, exist_ok=True)
    with open(output / "manifest.csv", "w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["person", "image", "landmarks", "view"])
        for person, image, view in (*london(data), *pointing(data)):
            if (points := label(image)) is not None:
                name = f"{image.stem}.pts"
                header = f"version: 1\nn_points: {len(points)}\n{{"
                np.savetxt(output / name, points + 1, "%.3f", header=header, footer="}", comments="")
                table.writerow([person, image, name, view])


if __name__ == "__main__":
    main(*(Path(argument).resolve() for argument in sys.argv[1:3]))
