"""MediaPipe's face mesh on a manifest's targets: python mediapipe_mesh.py MANIFEST PROCESSES.

It only decodes and finds its own landmarks: it carries no markup over, and writes nothing.
"""

import csv
import json
import sys
from functools import cache
from multiprocessing import get_context

import cv2
import mediapipe


@cache
def mesh(still):
    return mediapipe.solutions.face_mesh.FaceMesh(static_image_mode=still, refine_landmarks=True)


def frames(path):
    capture = cv2.VideoCapture(path)
    while (frame := capture.read()[1]) is not None:
        yield frame


def faces_in(path):
    still = not path.endswith(".mp4")
    pictures = (
        cv2.cvtColor(frame, cv2.COLOR_BGR2RGB) for frame in ([cv2.imread(path)] if still else frames(path))
    )
    return sum(bool(mesh(still).process(picture).multi_face_landmarks) for picture in pictures)


with open(sys.argv[1], newline="") as file:
    targets = [row["image"] for row in csv.DictReader(file) if not row["landmarks"]]
with get_context("fork").Pool(int(sys.argv[2])) as pool:
    print(json.dumps({"faces": sum(pool.map(faces_in, targets))}))
