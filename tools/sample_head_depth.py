"""Print the table `HEAD` of facegp/geometry/depth.py, from the neutral head of ICT-FaceKit.

    python tools/sample_head_depth.py DATA/ict_facekit/ict_face_dense.npz

Vertices of the head's visible right half are added greedily, each where the surface so far is worst.
"""

import sys

import numpy as np
import torch

from facegp.geometry.depth import surface_depth
from facegp.geometry.warp import rasterise

COUNT = 44
FIRST = [45, 30, 54, *range(8, 17, 2), 27, 33, 42, 44, 51, 57, 62]  # iBUG points; the anchors lead
PIXELS = 200  # to a distance between the outer eye corners

data = np.load(sys.argv[1])
head, landmarks = torch.tensor(data["neutral"]), torch.tensor(data["landmarks68"])
head = (head - head[landmarks[30]]) * torch.tensor([1, -1, 1]) / (2 * head[landmarks[45], 0])

# The skin inside the jaw line that faces the camera: not the sockets, the nostrils or the neck.
x, y, z = head.unbind(-1)
jaw = head[landmarks[8:17]].flip(0)
inside = x <= torch.tensor(np.interp(y, jaw[:, 1], jaw[:, 0])) - 0.03
triangles = torch.tensor(data["triangles"].astype(int))
a, b, c = head[triangles].unbind(1)
normals = torch.nn.functional.normalize(torch.linalg.cross(c - a, b - a), dim=-1)
facing = triangles[normals[:, 2] > 0.3]
pixels = (head[:, :2] + 2) * PIXELS
cover = rasterise(pixels[None], facing, (4 * PIXELS, 4 * PIXELS))[0]
seen = facing[cover[cover >= 0].unique()].unique()
nearest = torch.cdist(head[seen, :2], head[:, :2]) < 0.03
seen = seen[z[seen] > torch.where(nearest, z, -9).amax(1) - 0.08]
skin = head[seen[inside[seen] & (x[seen] >= 0)]]

table = head[landmarks[FIRST]]
while True:
    errors = (surface_depth(skin[:, :2], table) - skin[:, 2]).abs()
    if len(table) == COUNT:
        break
    table = torch.cat([table, skin[errors.argmax()][None]])
print(f"# root-mean-square error {errors.square().mean().sqrt():.3f}", file=sys.stderr)
for row in table.split(4):
    print("   ", *(f"({x:.3f}, {y:.3f}, {z:.3f})," for x, y, z in (row + 1e-6).tolist()))
