"""Damaged files are read or refused with `InputError`. Nothing else escapes a parser."""

import io
import random
import re
import zipfile

import numpy as np
import pytest
import torch
from PIL import Image

from facegp.errors import InputError
from facegp.io.images import read_grey
from facegp.io.labels import read_faces, read_rows, write_faces, written_formats
from facegp.io.manifest import read_manifest
from facegp.io.video import VideoWriter, read_frames
from tests.io.faces import face_on, photo
from tests.io.samples import POINTS, SAMPLES

ROUNDS = 120
TOKENS = [
    *(b"", b"0", b"-1", b"1e999", b"nan", b"null", b"true", b"9" * 30, b"0.5", b"[]", b"{}", b'""', b"[[1]]"),
    *(
        b"\0",
        b"\xff",
        b"\n",
        b",",
        b";",
        b'"',
        b"<",
        b"=",
        b"/",
        b".",
        b"..",
        b"x" * 300,
        "²".encode(),
        b"\\ud800",
    ),
]


def mutate(data, rng):
    """Swap whole words as well as bytes, so that many files still parse and reach the deeper checks."""
    for _ in range(rng.randint(1, 3)):
        words = [word.span() for word in re.finditer(rb'[\w.]+|"[^"]*"|\[[^][]*\]', data)] or [(0, 0)]
        at = rng.randrange(len(data) + 1)
        start, end = rng.choice([*rng.choices(words, k=5), (at, at + 1), (at, at + 1), (at, len(data))])
        data = data[:start] + rng.choice([*TOKENS, data[slice(*rng.choice(words))]]) + data[end:]
    return data


def survivors(path, data, read, rounds=ROUNDS):
    """What `read` returns for each mutation that it accepts."""
    path.write_bytes(data)
    read(path)
    rng, results = random.Random(0), []
    for _ in range(rounds):
        path.write_bytes(mutate(data, rng))
        try:
            results.append(read(path))
        except InputError as error:
            assert path.name in str(error)
    assert len(results) < rounds
    return results


def check_faces(path, data):
    for faces in survivors(path, data, read_faces):
        for face in faces:
            assert 1 <= face.landmarks.size <= 1000 and face.landmarks.points.isfinite().all()
            assert face.names is None or len(face.names) == face.landmarks.size
            assert all(0 <= point < face.landmarks.size for line in face.lines for point in line)


@pytest.mark.parametrize("sample", SAMPLES)
def test_other_tools_files(tmp_path, sample):
    photo(tmp_path / "a.jpg")
    name, text = SAMPLES[sample]
    check_faces(tmp_path / name, text.encode())


@pytest.mark.parametrize("format", written_formats())
def test_facegps_own_files(tmp_path, format):
    face = face_on(photo(tmp_path / "a.jpg"), count=3, names=("a", "b", "c"), person="ann", lines=((0, 1),))
    write_faces([face], tmp_path, format)
    [path] = [path for path in tmp_path.iterdir() if path.suffix not in (".jpg", ".yaml")]
    check_faces(path, path.read_bytes())


def test_npy(tmp_path):
    np.save(buffer := io.BytesIO(), np.array(POINTS, float))
    check_faces(tmp_path / "a.npy", buffer.getvalue())


def test_zip(tmp_path):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(
            zipfile.ZipInfo("annotations.xml"), SAMPLES["cvat skeleton"][1], zipfile.ZIP_DEFLATED
        )
    check_faces(tmp_path / "a.zip", buffer.getvalue())


def test_manifest(tmp_path):
    text = b"person,image,landmarks,view,box\nann,a.jpg,a.pts,frontal,1 2 3 4\nann,~/b.jpg,,,\n"
    survivors(tmp_path / "m.csv", text, read_manifest)


def test_rows(tmp_path):
    text = b"image,frame,time,status,x0,y0,x1,y1,z0,z1\na.mp4,3,0.12,ok,1,2,3,4,5,6\nb.jpg,0,0,error,,,,,,\n"
    survivors(tmp_path / "landmarks.csv", text, lambda path: list(read_rows(path)))


@pytest.mark.parametrize("format", ["jpeg", "png", "tiff", "webp", "bmp"])
@pytest.mark.filterwarnings("ignore")
def test_images(tmp_path, format):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.radial_gradient("L").resize((24, 16)).save(buffer := io.BytesIO(), format, exif=exif)
    survivors(tmp_path / f"a.{format}", buffer.getvalue(), lambda path: read_grey(path, 2), 60)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
def test_video(tmp_path, name):
    with VideoWriter(tmp_path / name) as video:
        for shade in range(4):
            video.write(torch.full((1, 16, 16), 50 * shade, dtype=torch.uint8))
    survivors(tmp_path / name, (tmp_path / name).read_bytes(), lambda path: list(read_frames(path)), 30)
