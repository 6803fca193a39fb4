"""What correcting and auditing achieve on real labels.

python benchmarks/review.py corrections IMM_FOLDER [key=value of `facegp fit` ...]
python benchmarks/review.py audit IMM_FOLDER
python benchmarks/review.py corruptions MUCT_FOLDER
"""

import csv
import random
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch

from facegp.geometry.landmarks import Landmarks
from facegp.geometry.markup import Markup
from facegp.io.config import configure
from facegp.io.datasets import Example, imm, muct
from facegp.io.labels import Face, read_faces, read_rows, write_faces
from facegp.io.markups import load_markup
from facegp.io.recipes import build
from facegp.workflows.annotate.job import annotate
from facegp.workflows.assembly import make_prior
from facegp.workflows.audit import diagnosis
from facegp.workflows.audit.job import audit, check, look
from facegp.workflows.corrections.tickets import Ticket

EACH = 10  # corruptions of a kind


def corrections(root: Path, scratch: Path, *overrides: str) -> None:
    """Fit IMM from each person's frontal photo, put the true labels on the suggestions, and fit again."""
    examples, markup = imm(root.absolute()), load_markup("imm58")
    truth = {example.image.stem: example for example in examples}
    frontal = [Face(e.landmarks, e.image, person=e.person) for e in examples if e.view == "frontal"]
    write_faces(frontal, scratch / "frontal.csv", "csv")
    with open(scratch / "people.csv", "w", newline="") as file:
        rows = [(e.person, e.image, "frontal.csv" * (e.view == "frontal")) for e in examples]
        csv.writer(file).writerows([("person", "image", "landmarks"), *rows])

    def errors(*more: str) -> dict[str, float]:
        """By image, as a percentage of the eye distance."""
        keys = [f"manifest={scratch}/people.csv", f"output={scratch}/out", "markup=imm58", *overrides, *more]
        annotate(configure("fit", keys))
        found = {}
        for row in read_rows(scratch / "out" / "landmarks.csv"):
            if row.status in ("ok", "review"):
                true = truth[Path(row.image).stem].landmarks.points
                apart = (torch.from_numpy(row.points) - true).norm(dim=1).mean() / markup.eye_distance(true)
                found[Path(row.image).stem] = 100 * float(apart)
        return found

    before = errors(f"suggest={len(frontal)}")
    faces = read_faces(scratch / "out" / "suggestions" / "1" / "cvat.xml")
    stems = [Ticket.read(face.image).stem for face in faces]
    corrected = [
        replace(face, landmarks=truth[stem].landmarks) for face, stem in zip(faces, stems, strict=True)
    ]
    write_faces(corrected, scratch / "corrected.xml", "cvat")
    after = errors(f"corrections={scratch}/corrected.xml", "update=true")

    first, second = (np.mean([run[stem] for stem in before.keys() & after.keys()]) for run in (before, after))
    print(f"{len(faces)} suggestions for {len({face.person for face in faces})} people")
    print("suggested shots:", dict(sorted(Counter(stem[3] for stem in stems).items())))
    print(
        f"error on the other {len(after)} images: {first:.2f} to {second:.2f}, down {1 - second / first:.1%}"
    )


def published_imm(root: Path, scratch: Path, *overrides: str) -> None:
    """Where the files that the loader has to put right come in the audit."""
    pairs = zip(imm(root), imm(root, as_published=True), strict=True)
    faulty = {a.image.name for a, b in pairs if not torch.equal(a.landmarks.points, b.landmarks.points)}
    print(audit(configure("audit", ["data=imm", f"data.root={root}", f"output={scratch}", *overrides])))
    with open(scratch / "audit.csv") as file:
        for rank, row in enumerate(csv.DictReader(file), 1):
            if (name := Path(row["image"]).name) in faulty or rank <= 12:
                print(
                    rank,
                    name,
                    "reversed" if name in faulty else "-",
                    row["score"],
                    row["part"],
                    row["message"],
                )


def corruptions(root: Path, _: Path, *overrides: str) -> None:
    """Seeded faults in MUCT, whose images are given without their people."""
    examples, markup = [e for e in muct(root) if e.image], load_markup("muct76")
    planted = {}
    for index, cause, landmarks in _corrupted(examples, markup):
        planted[index], examples[index] = cause, replace(examples[index], landmarks=landmarks)
    config = configure("audit", overrides)
    prior, labeller = make_prior(config, torch.device("cpu")), build(config.labeller)
    with torch.no_grad():
        seen = list(look(examples, prior, labeller))
    for known in (markup, None):
        findings = [row.finding for row in check(examples, seen, prior, known)]
        first = sorted(range(len(findings)), key=lambda index: -findings[index].score)[: len(planted)]
        alarms = sum(each.cause != "ok" for index, each in enumerate(findings) if index not in planted)
        print(
            f"markup={known and known.name}: {len(planted.keys() & first)} faults in the first {len(first)}"
        )
        print(f"  {alarms} of the other {len(findings) - len(planted)} images are given a cause")
        for cause in dict.fromkeys(planted.values()):
            print(f"  {cause}: {dict(Counter(findings[i].cause for i in planted if planted[i] == cause))}")


def _corrupted(examples: list[Example], markup: Markup) -> Iterator[tuple[int, str, Landmarks]]:
    chance = random.Random(0)
    causes = [diagnosis.REVERSED, diagnosis.SWAPPED, diagnosis.SHIFTED, diagnosis.WRONG_IMAGE] * EACH
    rings = [markup.parts["jaw"], list(range(48, 60)), list(range(37, 46)), list(range(15, 21)), [27, 28, 29]]
    for index, cause in zip(chance.sample(range(len(examples)), len(causes)), causes, strict=True):
        labels, order = examples[index].landmarks, torch.arange(markup.size)
        if cause == diagnosis.REVERSED:
            ring = chance.choice(rings)
            order[ring] = order[ring].flip(0)
        elif cause == diagnosis.SWAPPED:
            kind = chance.choice(["eye", "brow", ""])
            both = [point for name, points in markup.parts.items() if name.endswith(kind) for point in points]
            order[both] = torch.tensor(markup.mirror_order)[both]
        elif cause == diagnosis.SHIFTED:  # by a fifth of the eye distance
            points, angle = labels.points.clone(), torch.tensor(chance.uniform(0, 2 * np.pi))
            point = chance.choice([point for point in markup.inner if labels.visible[point]])
            points[point] += 0.2 * markup.eye_distance(points) * torch.stack([angle.cos(), angle.sin()])
            labels = Landmarks(points, labels.visible)
        else:
            labels = chance.choice([e for e in examples if e.person != examples[index].person]).landmarks
        yield index, cause, labels[order]


if __name__ == "__main__":
    experiments = {"corrections": corrections, "audit": published_imm, "corruptions": corruptions}
    if len(sys.argv) < 3 or sys.argv[1] not in experiments:
        sys.exit(__doc__)
    with TemporaryDirectory() as folder:
        experiments[sys.argv[1]](Path(sys.argv[2]), Path(folder), *sys.argv[3:])
