"""Label files: a module for each format, and the functions that read and write any of them."""

from facegp.io.labels import (  # noqa: F401  (importing a format registers it)
    asf,
    coco,
    cvat,
    imglab,
    ljson,
    muct,
    npy,
    openface,
    pts,
    rows,
    table,
    tem,
    tps,
    wflw,
    yolo,
)
from facegp.io.labels.base import (
    FORMATS,
    Format,
    ImageFormat,
    SetFormat,
    find_written_format,
    written_formats,
)
from facegp.io.labels.face import Face, make_landmarks
from facegp.io.labels.lookup import LabelReader, read_landmarks
from facegp.io.labels.reading import labels_beside, read_faces
from facegp.io.labels.rows import Row, header, read_rows, write_rows
from facegp.io.labels.source import LabelFile
from facegp.io.labels.spool import FaceSet, Picture
from facegp.io.labels.writing import write_faces

__all__ = [
    "FORMATS",
    "Face",
    "FaceSet",
    "Format",
    "ImageFormat",
    "LabelFile",
    "LabelReader",
    "Picture",
    "Row",
    "SetFormat",
    "find_written_format",
    "header",
    "labels_beside",
    "make_landmarks",
    "read_faces",
    "read_landmarks",
    "read_rows",
    "write_faces",
    "write_rows",
    "written_formats",
]
