"""SIC fits a second, against menpofit's SIC on the same cores.

    python benchmarks/fitting.py [IMM_FOLDER] [--people N] [--device cuda]

Both sides build a grey holistic AAM from the same synthetic views of an IMM person, with the same pixels,
parameters, scales and steps, and fit it to the same crops of that person's other photos from the same
starts. Building is not timed; making each image's pyramid is. The last line is the ratio.
"""

import argparse
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

import numpy as np
import torch
from common import CORES, DATA, run_peer
from torch import Tensor, nn

from facegp.cli.launch import keep_freed_memory
from facegp.enrolment.modeller import pooled
from facegp.enrolment.views import Views, render_chips, rendered_frames
from facegp.fitting.solver import Fits, descend
from facegp.fitting.terms import Texture
from facegp.geometry.pyramid import Pyramid
from facegp.geometry.similarity import Similarity
from facegp.io.datasets import imm
from facegp.io.images import read_grey
from facegp.io.markups import load_markup
from facegp.io.saved import load_prior
from facegp.models import chip
from facegp.models.descriptor import Descriptor
from facegp.models.person import PersonModel
from facegp.models.samplers import Holistic
from facegp.training.collection import collect
from facegp.training.shapes import view_means

MODES, STEPS, STARTS = 3, (10, 10), 25  # of shape and of appearance; at each scale; for each photo
SLIP = 0.03  # the deviation of a start's shift, in eye distances, and of its scale and roll
MARKUP = load_markup("imm58")
TO_PIXELS = chip.grid_to_pixels(torch.ones(0))


@dataclass
class Problem:
    model: PersonModel
    views: Tensor  # [V, 1, S, S]
    view_shapes: Tensor  # [V, N, 2], in pixels
    images: Tensor  # [F, 1, S, S]
    truth: Tensor  # [F, N, 2], in pixels
    starts: Fits  # [F, STARTS]

    def shapes(self, fits):
        return TO_PIXELS(fits.frame(self.model.shape(fits.view, fits.weights)[0]).cpu())

    @torch.inference_mode()
    def fit(self):
        fits = self.starts
        for level, maps in enumerate(self.model.descriptor(self.images)):
            fits = descend(self.model, level, maps, fits, [Texture(simultaneous=True)], STEPS[level])
        return self.shapes(fits)


def problems(root, people, device):
    collection, blank = collect(imm(root), MARKUP), load_prior().typical
    rows, examples = collection.rows, collection.examples
    moves = view_means(rows.posed.points - rows.frontal, rows.view, len(collection.views))
    moves = torch.cat([moves, moves[1:] / 2])
    by_person = [list(own) for _, own in groupby(range(len(examples)), lambda index: examples[index].person)]
    for own in by_person[:: len(by_person) // people][:people]:
        pyramid, points = (
            Pyramid(torch.stack([read_grey(examples[i].image) for i in own])),
            collection.points[own],
        )
        chips = chip.Chips.cut(pyramid, torch.arange(len(own)), MARKUP.anchor_points(points))
        points, shapes = chips.to_image.inverse()(points), rows.frontal[own[0]] + moves
        views = render_chips(chips.pixels[0], points[0], shapes, MARKUP)
        descriptor = Descriptor(nn.Identity(), nn.Identity(), [Holistic(1), Holistic(0)]).over(shapes.mean(0))
        jets = [
            descriptor.jets(*level, shapes, rendered_frames(shapes)) for level in enumerate(descriptor(views))
        ]
        shape, appearance = pooled(Views(shapes, jets, [level[:0] for level in jets], None), MODES)
        model = replace(blank, markup=MARKUP, shape=shape, descriptor=descriptor, appearance=appearance)

        gain, shift = SLIP * torch.randn(2, len(own) - 1, STARTS, 2)
        frames = Similarity(gain + torch.tensor([1, 0]), shift)
        frames = frames.then(Similarity.between(shape.means[0], points[1:, None]))
        zeros = torch.zeros(gain.shape[:2])
        starts = Fits(zeros.long(), zeros[..., None].repeat(1, 1, MODES), frames, zeros).to(device)
        drawn = TO_PIXELS(rendered_frames(shapes)(shapes))
        yield Problem(
            model.to(device), views, drawn, chips.pixels[1:].to(device), TO_PIXELS(points[1:]), starts
        )


def time_facegp(every):
    torch.set_num_threads(1)
    with ThreadPoolExecutor(CORES, initializer=torch.set_num_threads, initargs=(1,)) as pool:
        list(pool.map(Problem.fit, every))
        start = time.perf_counter()
        shapes = list(pool.map(Problem.fit, every * 5))
        seconds = (time.perf_counter() - start) / 5
    pixels = [
        int(np.mean([len(p.model.descriptor.samplers[level].weights) for p in every])) for level in (0, 1)
    ]
    return {"seconds": seconds, "shapes": torch.stack(shapes[: len(every)]), "pixels": pixels}


def time_menpofit(every):
    means = torch.stack([problem.model.shape.means[0].cpu() for problem in every])
    arrays = {
        name: torch.stack([getattr(p, name).cpu() for p in every])
        for name in ("views", "view_shapes", "images")
    }
    arrays["starts"] = torch.stack([problem.shapes(problem.starts) for problem in every])
    arrays["diagonals"] = chip.UNIT * (means.amax(1) - means.amin(1)).norm(dim=-1)
    with tempfile.TemporaryDirectory() as folder:
        np.savez(
            Path(folder, "problems.npz"),
            modes=MODES,
            steps=STEPS,
            **{k: v.numpy() for k, v in arrays.items()},
        )
        return run_peer("menpofit_sic.py", Path(folder, "problems.npz"), CORES)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("imm", nargs="?", type=Path, default=DATA / "imm")
    parser.add_argument("--people", type=int, default=10)
    parser.add_argument("--device", default="cpu")
    arguments = parser.parse_args()
    torch.manual_seed(0)
    keep_freed_memory()
    every = list(problems(arguments.imm, arguments.people, arguments.device))
    truth = torch.stack([problem.truth for problem in every])[:, :, None]
    rates = {}
    for name, result in (("menpofit", time_menpofit(every)), ("facegp", time_facegp(every))):
        shapes = torch.as_tensor(result["shapes"]).view(*truth.shape[:2], STARTS, -1, 2)
        errors = 100 * (shapes - truth).norm(dim=-1)[..., MARKUP.inner].mean(-1) / MARKUP.eye_distance(truth)
        rates[name], capped = errors.numel() / result["seconds"], errors.nan_to_num(10).clamp_max(10)
        print(
            f"{name:9}{rates[name]:7.1f} fits/s, {result['pixels']} pixels; "
            f"error: median {errors.median():.2f}, mean {capped.mean():.2f} (capped at 10)"
        )
    print(f"ratio {rates['facegp'] / rates['menpofit']:.1f}")


if __name__ == "__main__":
    main()
