"""What the benchmarks share: where the data is, and the peers' own environment."""

import json
import os
import subprocess
import sys
import venv
from pathlib import Path

PEERS = Path(__file__).parent / "peers"
DATA = Path(os.environ.get("FACEGP_DATA", Path(__file__).parents[2] / "shared" / "data"))
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()


def peers_python():
    """The peers need NumPy 1, so they get an environment of their own. FACEGP_PEERS names a ready one."""
    home = Path(os.environ.get("FACEGP_PEERS", Path.home() / ".cache" / "facegp-peers"))
    python = home / "bin" / "python"
    if "FACEGP_PEERS" not in os.environ and not (home / "ready").exists():
        print(f"installing the peers in {home}", file=sys.stderr)
        venv.create(home, with_pip=True)
        install = [python, "-m", "pip", "install", "--quiet"]
        subprocess.run([*install, "-r", PEERS / "requirements.txt"], check=True)
        subprocess.run(
            [*install, "--no-deps", "mediapipe==0.10.21"], check=True
        )  # the face mesh needs no more
        (home / "ready").touch()
    return python


def run_peer(script, *arguments):
    """The JSON that a script in `peers/` prints last. Each of its processes gets one thread."""
    command = [peers_python(), PEERS / script, *map(str, arguments)]
    done = subprocess.run(command, env=os.environ | {"OMP_NUM_THREADS": "1"}, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr[-2000:])
    return json.loads(done.stdout.splitlines()[-1])


def by_person(examples):
    """Lists of the examples that have an image, one for each person, with their first frontal one first."""
    people = {}
    for example in sorted((e for e in examples if e.image), key=lambda example: example.view != "frontal"):
        people.setdefault(example.person, []).append(example)
    return [own for own in people.values() if own[0].view == "frontal" and len(own) > 1]
