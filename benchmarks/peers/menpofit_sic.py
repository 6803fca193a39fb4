"""menpofit's SIC on the problems that `fitting.py` saved: python menpofit_sic.py FILE PROCESSES."""

import json
import sys
import time
from multiprocessing import get_context

import numpy as np
from menpo.image import Image
from menpo.shape import PointCloud
from menpofit.aam import HolisticAAM, LucasKanadeAAMFitter, SimultaneousInverseCompositional

saved = dict(np.load(sys.argv[1]))


def make_fitter(person):
    views = [Image(view) for view in saved["views"][person].astype(float)]
    for view, shape in zip(views, saved["view_shapes"][person], strict=True):
        view.landmarks["face"] = PointCloud(shape[:, ::-1].astype(float))
    model = HolisticAAM(views, group="face", diagonal=float(saved["diagonals"][person]), scales=(0.5, 1))
    modes = int(saved["modes"])
    return LucasKanadeAAMFitter(model, SimultaneousInverseCompositional, n_shape=modes, n_appearance=modes)


def fit(index):
    person, photo, _ = index
    image, start = Image(saved["images"][person, photo].astype(float)), saved["starts"][index][:, ::-1]
    result = fitters[person].fit_from_shape(image, PointCloud(start.astype(float)), saved["steps"].tolist())
    return result.final_shape.points[:, ::-1].tolist()


fitters = [make_fitter(person) for person in range(len(saved["views"]))]
problems = list(np.ndindex(saved["starts"].shape[:3]))
with get_context("fork").Pool(int(sys.argv[2])) as pool:
    pool.map(fit, problems[:8])
    start = time.perf_counter()
    shapes = pool.map(fit, problems)
    seconds = time.perf_counter() - start
pixels = [int(np.mean([f.aam.appearance_models[level].n_features for f in fitters])) for level in (0, 1)]
print(json.dumps({"seconds": seconds, "shapes": shapes, "pixels": pixels}))
