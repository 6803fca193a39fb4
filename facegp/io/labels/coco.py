"""COCO keypoints: flat [x, y, v], where v is 0 for no place, 1 for hidden and 2 for visible."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TextIO

import numpy as np

from facegp.io.labels.base import SetFormat
from facegp.io.labels.face import Face, chain_edges, make_landmarks, visible_from_flags
from facegp.io.labels.naming import distinct_labels, names_from
from facegp.io.labels.source import LabelFile
from facegp.io.labels.spool import FaceSet
from facegp.io.labels.syntax import read_json, rounded


class Coco(SetFormat):
    name = "coco"
    suffixes = (".json",)
    layout = "images, categories, and annotations whose keypoints are a flat list of x, y, v"

    def recognises(self, head: str) -> bool:
        return any(f'"{key}"' in head for key in ("images", "annotations", "categories", "keypoints"))

    def read(self, file: LabelFile) -> Iterator[Face]:
        document = read_json(file)
        images = {image["id"]: image for image in document["images"]}
        if len(images) != len(document["images"]):
            raise ValueError("two images have one id")
        categories = {category["id"]: category for category in document.get("categories", ())}
        schemes: dict[tuple, dict] = {}
        for annotation in document["annotations"]:
            if not annotation.get("keypoints") or int(annotation.get("iscrowd") or 0):
                continue
            values = np.array(annotation["keypoints"], float)
            if values.ndim != 1 or len(values) % 3:
                raise ValueError(f"the keypoints of annotation {annotation.get('id')} are not triples")
            if annotation["image_id"] not in images:
                raise ValueError(f"annotation {annotation.get('id')} is of an image that is not listed")
            image, points, flags = images[annotation["image_id"]], *np.hsplit(values.reshape(-1, 3), [2])
            if not (flags > 0).any():
                continue
            landmarks = make_landmarks(np.where(flags > 0, points, np.nan), visible_from_flags(flags[:, 0]))
            key = (annotation.get("category_id"), landmarks.size)
            if key not in schemes:
                schemes[key] = _read_category(categories.get(key[0], {}), landmarks.size)
            size = int(image.get("height") or 0), int(image.get("width") or 0)
            yield Face(
                landmarks,
                file.named_image(image["file_name"], image.get("path") or ""),
                person=str(annotation.get("attributes", {}).get("person", "")),
                frame=int(image.get("frame", 0)),
                size=size if min(size) > 0 else None,
                **schemes[key],
            )

    def write(self, faces: FaceSet, file: TextIO, path: Path) -> None:
        file.write('{"info": {"description": "facegp"}, "licenses": []')
        _write_list(file, "categories", _categories(faces))
        _write_list(file, "images", _images(faces))
        _write_list(file, "annotations", _annotations(faces))
        file.write("}\n")


def _read_category(category: dict, count: int) -> dict:
    labels = [str(label) for label in category.get("keypoints") or ()]
    if labels and len(labels) != count:
        raise ValueError(f"a face has {count} points, but its category names {len(labels)}")
    edges = category.get("skeleton") or ()
    first = 0 if any(0 in edge for edge in edges) else 1  # the standard counts from 1; not every tool does
    lines = chain_edges([(a - first, b - first) for a, b in edges], count)
    return {"names": names_from(labels), "lines": lines}


def _write_list(file: TextIO, key: str, items: Iterable[dict]) -> None:
    file.write(f',\n"{key}": [')
    for number, item in enumerate(items):
        file.write(("," if number else "") + "\n" + json.dumps(item))
    file.write("\n]")


def _categories(faces: FaceSet) -> Iterator[dict]:
    for number, face in enumerate(faces.schemes, 1):
        yield {
            "id": number,
            "name": "face" if number == 1 else f"face{number}",
            "supercategory": "face",
            "keypoints": distinct_labels(face.names, face.landmarks.size),
            "skeleton": [[a + 1, b + 1] for a, b in face.edges],
        }


def _images(faces: FaceSet) -> Iterator[dict]:
    for number, picture in enumerate(faces, 1):
        height, width = picture.size_if_known() or (0, 0)
        image = {"id": number, "file_name": picture.name.as_posix(), "width": width, "height": height}
        yield (
            image | {"path": str(picture.path)} | ({} if picture.frame is None else {"frame": picture.frame})
        )


def _annotations(faces: FaceSet) -> Iterator[dict]:
    pairs = ((number, face) for number, picture in enumerate(faces, 1) for face in picture.faces)
    for number, (image_number, face) in enumerate(pairs, 1):
        points, flags = face.placed_points(), face.flags()
        triples = zip(rounded(np.nan_to_num(points)), flags, strict=True)
        box = rounded(np.array(face.bounds(), float))
        yield {
            "id": number,
            "image_id": image_number,
            "category_id": faces.scheme_of(face) + 1,
            "keypoints": [value for point, flag in triples for value in (*point, flag)],
            "num_keypoints": len(flags) - flags.count(0),
            "bbox": box,
            "area": round(box[2] * box[3], 2),
            "iscrowd": 0,
            "segmentation": [],
            "attributes": {"person": face.person},
        }
