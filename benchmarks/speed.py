"""The speed table, on whatever device is present, with MediaPipe beside it.

    python benchmarks/speed.py [IMM_FOLDER] [--clips FOLDER] [--images N] [--people N] [--no-peers]

Commands are timed as whole processes, start-up and writing included. The photos are IMM's, moved about
or cropped, as JPEGs. The video is talking clips, such as GRID's, played back and forth.
"""

import argparse
import csv
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from itertools import cycle, islice
from pathlib import Path

import torch
from common import CORES, DATA, by_person, peers_python, run_peer
from torch.nn.functional import interpolate

import facegp
from facegp.io.datasets import imm
from facegp.io.images import read_grey, read_image, write_image
from facegp.io.labels import Face, labels_beside, write_faces
from facegp.io.video import VideoWriter, is_video, read_frames

DISTINCT = 2000  # beyond this many images, the files are links to these


def write_manifest(path, people):
    """`people` are pairs of a reference, whose labels lie beside it, and its targets."""
    with open(path, "w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["person", "image", "landmarks"])
        for name, (reference, targets) in enumerate(people):
            table.writerow([name, reference.resolve(), labels_beside(reference).resolve()])
            table.writerows([name, target.resolve(), ""] for target in targets)
    return path


def moved(picture):
    return picture.roll(torch.randint(-20, 21, (2,)).tolist(), (1, 2))


def recut(picture):
    left, right, top, bottom = (torch.rand(4) * torch.tensor([150, 150, 60, 30])).long().add(1).tolist()
    part, scale = picture[None, :, top:-bottom, left:-right], 0.6 + 0.9 * torch.rand(()).item()
    return interpolate(part, scale_factor=scale, mode="bilinear", antialias=True)[0]


def photos(folder, people, count, varied=moved):
    folder.mkdir()
    for name, (reference, *targets) in enumerate(people):
        pictures, paths = [read_image(target.image) for target in targets], []
        for index in range(count // len(people)):
            paths.append(folder / f"{name}-{index}.jpg")
            if index < DISTINCT // len(people):
                write_image(paths[-1], varied(pictures[index % len(pictures)]))
            else:
                os.link(paths[index % (DISTINCT // len(people))], paths[-1])
        yield reference.image, paths


def clips(folder, sources, count, size=None):
    """Each source as `count` frames of H.264, with its first frame as a model-labelled reference."""
    folder.mkdir()
    for name, source in enumerate(sources):
        frames = [frame.pixels for frame in read_frames(source, colour=True)]
        if size:
            frames = [interpolate(frame[None], size, mode="bilinear")[0] for frame in frames]
        write_image(reference := folder / f"{name}.png", frames[0])
        points = facegp.enrol(reference).annotate(frames[:1]).points[0].cpu().double()
        write_faces([Face(facegp.Landmarks.from_points(points), reference)], folder / f"{name}.pts", "pts")
        with VideoWriter(path := folder / f"{name}.mp4") as video:
            for frame in islice(cycle(frames + frames[::-1]), count):
                video.write(frame)
        yield reference, [path]


def held(process):
    """The kilobytes that a process and its children hold, with what they share counted once."""
    try:
        own = int(re.search(r"^Pss: +(\d+)", Path(f"/proc/{process}/smaps_rollup").read_text(), re.M)[1])
        children = Path(f"/proc/{process}/task/{process}/children").read_text().split()
    except (OSError, TypeError):  # it has ended, or this is not Linux
        return 0
    return own + sum(map(held, children))


def timed(*arguments):
    """A Python command's seconds, and the peak memory in GB of all its processes, sampled twice a second."""
    start, peaks, done = time.perf_counter(), [0], threading.Event()
    process = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL)

    def watch():
        while not done.wait(0.5):
            peaks.append(held(process.pid))

    threading.Thread(target=watch, daemon=True).start()
    status, seconds = process.wait(), time.perf_counter() - start
    done.set()
    if status:
        sys.exit(f"{arguments} failed")
    return seconds, max(peaks) / 2**20


def report(name, manifest, count, peers, *overrides):
    output = tempfile.mkdtemp(dir=manifest.parent)
    seconds, memory = timed("-m", "facegp", "fit", f"manifest={manifest}", f"output={output}", *overrides)
    peer = ""
    if peers:
        start = time.perf_counter()
        run_peer("mediapipe_mesh.py", manifest, CORES)
        peer = f"{count / (time.perf_counter() - start):.1f}"
    print(f"| {name} | {seconds:.1f} | {memory:.2f} | {count / seconds:.1f} | {peer} |", flush=True)


def report_api(reference, paths):
    annotator, images = facegp.enrol(reference), torch.stack([read_grey(path) for path in paths])
    for count in (1, len(images)):
        annotator.annotate(images[:count])
        start = time.perf_counter()
        annotator.annotate(images[:count]).points.cpu()
        seconds = time.perf_counter() - start
        print(f"| API, {count} decoded | {seconds:.2f} | | {count / seconds:.1f} | |")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("imm", nargs="?", type=Path, default=DATA / "imm")
    parser.add_argument("--clips", type=Path, default=DATA / "grid")
    parser.add_argument("--images", type=int, default=4000)
    parser.add_argument("--people", type=int, default=200, help="with five images each")
    parser.add_argument("--no-peers", dest="peers", action="store_false")
    arguments = parser.parse_args()
    torch.manual_seed(0)
    people, count, peers = by_person(imm(arguments.imm)), arguments.images, arguments.peers and peers_python()
    print(f"{torch.cuda.get_device_name() if torch.cuda.is_available() else 'no GPU'}, {CORES} cores\n")
    print("| Job | Seconds | Peak GB | Images a second | MediaPipe's |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        stills = list(photos(folder / "photos", people[1::4], count))
        bulk = write_manifest(folder / "bulk.csv", stills)
        report(f"{count:,} photos of 10 people", bulk, count, peers)
        report("The same, `preset=fast`", bulk, count, peers, "preset=fast")
        sizes = write_manifest(folder / "sizes.csv", photos(folder / "sizes", people[2::4], 2000, recut))
        report("2,000 photos, each of its own size", sizes, 2000, peers)
        crowd = [
            (own[0].image, [e.image for e in own[1:]]) for own in islice(cycle(people), arguments.people)
        ]
        manifest = write_manifest(folder / "crowd.csv", crowd)
        report(f"{len(crowd):,} people, 5 photos each", manifest, 5 * len(crowd), peers)
        sources = sorted(filter(is_video, arguments.clips.glob("*")))[::-1]
        for name, some, frames, size in (
            ("Two clips of 3,000 frames", sources[:2], 3000, None),
            ("One clip of 6,000 frames", sources[2:3], 6000, None),
            ("One clip of 1,500 frames, 1080 pixels high", sources[3:4], 1500, (1080, 1350)),
        ):
            if some:
                manifest = write_manifest(
                    folder / f"{frames}.csv", clips(folder / str(frames), some, frames, size)
                )
                report(name, manifest, frames * len(some), peers)
        report("One photo", write_manifest(folder / "one.csv", [(stills[0][0], stills[0][1][:1])]), 1, peers)
        report_api(stills[0][0], stills[0][1][:256])
    for name, command in (
        ("`facegp --help`", ("-m", "facegp", "--help")),
        ("`import torch`", ("-c", "import torch")),
    ):
        print(f"| {name} | {timed(*command)[0]:.2f} | | | |")


if __name__ == "__main__":
    main()
