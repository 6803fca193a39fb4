"""How far the bundled prior's confidence can be trusted, and whether it finds the right person.

    python benchmarks/confidence.py [DATA_FOLDER] [--plot FILE]

It has seen nobody in IMM or MUCT. Hardly any of their photos fail as they are, so each is also fitted in
spoilt copies: partly covered, blurred and noisy, by random amounts. A fit is right below 8% error.
"""

import argparse
from pathlib import Path

import torch
from common import DATA, by_person
from torch.nn.functional import interpolate

import facegp
from facegp.io.config import configure
from facegp.io.datasets import imm, muct
from facegp.io.images import read_grey
from facegp.io.markups import load_markup
from facegp.models.calibration import FAILURE
from facegp.workflows.assembly import make_fitter, make_modeller, make_prior

EDGES = torch.tensor([0, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99, 1.001])


def spoilt(image, points):
    unit, image = (points.amax(0) - points.amin(0))[0] / 1.5, image / 255
    for _ in range(int(torch.randint(1, 4, ()))):
        centre, half = points[torch.randint(len(points), ())], unit * (0.1 + 0.45 * torch.rand(2))
        (left, top), (right, bottom) = (
            (centre + sign * half).long().clamp_min(0).tolist() for sign in (-1, 1)
        )
        cover = interpolate(torch.rand(1, 1, 40, 40), image.shape[1:], mode="bicubic")[0]
        image[:, top:bottom, left:right] = cover[:, top:bottom, left:right]
    small = interpolate(image[None], scale_factor=float(0.07 + torch.rand(()) ** 2 / 2), mode="area")
    small = small + 0.06 * torch.rand(()) * torch.randn_like(small)
    return interpolate(small, image.shape[1:], mode="bilinear")[0].clamp(0, 1)


def trials(people, markup, modeller, fitter):
    """Yields each person's (confidence, right, ok, clean) for their targets, and the strangers' outcome."""
    for number, (first, *targets) in enumerate(people):
        annotator = facegp.Annotator(
            modeller([facegp.Reference(read_grey(first.image), first.landmarks, markup)]), fitter
        )
        images, truth = (
            [read_grey(t.image) for t in targets],
            facegp.Landmarks.stack([t.landmarks for t in targets]),
        )
        copies = [
            spoilt(image, labels.points[labels.visible]) for image, labels in zip(images, truth, strict=True)
        ]
        found = annotator.annotate(images + copies)
        errors = (
            (found.points.unflatten(0, (2, -1)) - truth.points).norm(dim=-1).where(truth.visible, torch.nan)
        )
        right = (
            errors[..., markup.inner].nanmean(-1) / markup.eye_distance(truth.points)
        ).flatten() < FAILURE
        clean = torch.arange(len(found)) < len(images)

        others = (number + torch.randint(1, len(people), (len(images),))) % len(people)
        pairs = [
            torch.cat([read_grey(people[o][0].image), image], 2)
            for o, image in zip(others, images, strict=True)
        ]
        chosen = annotator.annotate(pairs).points[..., 0].mean(1) > images[0].shape[2]
        yield torch.stack([found.confidence, right, found.verdict == 0, clean])[:, found.fitted], chosen


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", nargs="?", type=Path, default=DATA)
    parser.add_argument("--plot", type=Path)
    arguments = parser.parse_args()
    torch.manual_seed(0)
    config, device, results = configure("fit"), torch.device("cpu"), []
    tools = make_modeller(config, make_prior(config, device)), make_fitter(config, device)
    for name, read, markup in (("imm", imm, "imm58"), ("muct", muct, "muct76")):
        with torch.inference_mode():
            fits, chosen = zip(
                *trials(by_person(read(arguments.data / name)), load_markup(markup), *tools), strict=True
            )
        print(f"{name}: the right face beside a stranger in {100 * torch.cat(chosen).float().mean():.1f}%")
        results += fits

    confidence, right, ok, clean = torch.cat(results, 1)
    for kind, among in (("clean", clean == 1), ("spoilt", clean == 0)):
        wrong = among & (right == 0)
        print(f"{kind}: {among.sum()} fits, {wrong.sum()} wrong, {ok[wrong].sum():.0f} of them marked ok")
    print("confidence   fits  stated  right")
    bins, curve = torch.bucketize(confidence, EDGES, right=True) - 1, []
    for index in bins.unique().tolist():
        curve.append((float(confidence[bins == index].mean()), float(right[bins == index].mean())))
        span, count = f"{EDGES[index]:.2f}-{EDGES[index + 1]:.2f}", (bins == index).sum()
        print(f"{span}  {count:6}   {curve[-1][0]:.3f}  {curve[-1][1]:.3f}")
    if arguments.plot:
        from matplotlib.figure import Figure

        figure = Figure((3.6, 3.4), layout="constrained")
        axes = figure.subplots(subplot_kw={"xlabel": "confidence", "ylabel": "share of fits that are right"})
        axes.plot([0, 1], [0, 1], ":k", *zip(*curve, strict=True), "o-")
        figure.savefig(arguments.plot)


if __name__ == "__main__":
    main()
