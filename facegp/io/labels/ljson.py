"""menpo's and landmarker.io's `.ljson`. Its points are [y, x]."""

import json
import math
from collections.abc import Iterator

from facegp.io.labels.base import ImageFormat
from facegp.io.labels.face import Face, chain_edges, check_indices, make_landmarks
from facegp.io.labels.source import LabelFile
from facegp.io.labels.spool import FaceSet, Picture
from facegp.io.labels.syntax import read_json, rounded


class Ljson(ImageFormat):
    name = "ljson"
    suffixes = (".ljson", ".json")
    layout = "version 2 or 3 of menpo's JSON, with [y, x] pairs under landmarks.points"

    def recognises(self, head: str) -> bool:
        return (
            any(f'"{key}"' in head for key in ("groups", "labels", "landmarks")) and '"file_name"' not in head
        )

    def read(self, file: LabelFile) -> Iterator[Face]:
        document = read_json(file)
        if document["version"] not in (2, 3):
            raise ValueError(f"its version is {document['version']!r:.20}")
        groups = document["groups"] if document["version"] == 3 else {"": document}
        for key, group in groups.items():
            landmarks = make_landmarks([point[::-1] for point in group["landmarks"]["points"]])
            count = landmarks.size
            names = tuple(map(str, group.get("names", ()))) or None
            if names and len(names) != count:
                raise ValueError(f"it has {len(names)} names for {count} points")
            parts = [
                (str(part["label"]), check_indices(part["mask"], count)) for part in group.get("labels", ())
            ]
            yield file.face(
                landmarks,
                file.own_image(),
                names=names,
                person=str(group.get("person", key if len(groups) > 1 else "")),
                lines=chain_edges(group["landmarks"].get("connectivity") or (), count),
                parts=tuple(parts),
            )

    def text(self, face: Face, picture: Picture, faces: FaceSet) -> str:
        points = [[None, None] if math.isnan(x) else [y, x] for x, y in rounded(face.visible_points())]
        labels = [{"label": name, "mask": list(indices)} for name, indices in face.parts]
        others = set(range(len(points))).difference(*(indices for _, indices in face.parts))
        if others:  # menpo refuses a point that is in no group
            labels.append({"label": "other" if labels else "all", "mask": sorted(others)})
        group = {"labels": labels, "landmarks": {"points": points, "connectivity": face.edges}}
        extras = {key: value for key, value in (("names", face.names), ("person", face.person)) if value}
        return json.dumps({"version": 3, "groups": {"LJSON": group | extras}}) + "\n"
