"""The speed table, on whatever device is present, with MediaPipe beside it.

    python benchmarks/speed.py [IMM_FOLDER] [--images N] [--people N] [--no-peers]

Commands are timed as whole processes, start-up and writing included. The inputs are 640×480 JPEGs and
clips that are made by moving IMM's photos about.
"""

import argparse
import csv
import math
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import torch
from common import CORES, DATA, by_person, peers_python, run_peer

import facegp
from facegp.io.datasets import imm
from facegp.io.images import read_grey, read_image, write_image
from facegp.io.video import VideoWriter

DISTINCT = 2000  # beyond this many images, the files are links to these


def write_manifest(path, people):
    """`people` are pairs of a reference example and its targets' paths."""
    with open(path, "w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["person", "image", "landmarks"])
        for name, (reference, targets) in enumerate(people):
            table.writerow([name, reference.image.resolve(), reference.image.resolve().with_suffix(".asf")])
            table.writerows([name, target, ""] for target in targets)
    return path


def photos(folder, people, count):
    folder.mkdir()
    for name, (reference, *targets) in enumerate(people):
        pictures, paths = [read_image(target.image) for target in targets], []
        for index in range(count // len(people)):
            paths.append(folder / f"{name}-{index}.jpg")
            if index < DISTINCT // len(people):
                write_image(
                    paths[-1],
                    pictures[index % len(pictures)].roll(torch.randint(-20, 21, (2,)).tolist(), (1, 2)),
                )
            else:
                os.link(paths[index % (DISTINCT // len(people))], paths[-1])
        yield reference, paths


def clips(folder, people, frames):
    for name, (reference, smiling, *_) in enumerate(people):
        picture = read_image(smiling.image)[:, ::2, ::2]
        with VideoWriter(path := folder / f"{name}.mp4") as video:
            for index in range(frames // len(people)):
                video.write(
                    picture.roll([round(9 * math.sin(index / period)) for period in (11, 17)], (1, 2))
                )
        yield reference, [path]


def timed(*arguments):
    """A Python command's seconds, and its peak memory in GB."""
    start, process = (
        time.perf_counter(),
        subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL),
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{arguments} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 2**20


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
    annotator, images = facegp.enrol(reference.image), torch.stack([read_grey(path) for path in paths])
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
        report("The same, `preset=fast`", bulk, count, False, "preset=fast")
        report(
            "6,000 frames in 2 clips",
            write_manifest(folder / "clips.csv", clips(folder, people[:2], 6000)),
            6000,
            peers,
        )
        crowd = [
            (own[0], [e.image.resolve() for e in own[1:]])
            for own in (people * arguments.people)[: arguments.people]
        ]
        report(
            f"{len(crowd):,} people, 5 photos each",
            write_manifest(folder / "crowd.csv", crowd),
            5 * len(crowd),
            peers,
        )
        report("One photo", write_manifest(folder / "one.csv", [(stills[0][0], stills[0][1][:1])]), 1, peers)
        report_api(stills[0][0], stills[0][1][:256])
    for name, command in (
        ("`facegp --help`", ("-m", "facegp", "--help")),
        ("`import torch`", ("-c", "import torch")),
    ):
        print(f"| {name} | {timed(*command)[0]:.2f} | | | |")


if __name__ == "__main__":
    main()
