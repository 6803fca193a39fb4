"""Tests that an extension inherits. pytest collects them from any subclass whose name starts with Test:

class TestMine(FeatureContract):
    def make(self):
        return Mine()
"""

from abc import ABC, abstractmethod
from dataclasses import replace
from functools import cache
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.testing import assert_close

from facegp.annotator import Annotator
from facegp.api import enrol
from facegp.fitting.locator import Locator
from facegp.fitting.solver import Fits, Iterate, Quadratic, Term
from facegp.geometry.landmarks import Landmarks
from facegp.geometry.pyramid import Pyramid
from facegp.io.images import read_grey, write_image
from facegp.io.labels import Face, Format, read_faces, write_faces
from facegp.io.saved import DATA
from facegp.models import chip
from facegp.regression.contract import RegressorContract

__all__ = ["FeatureContract", "FormatContract", "LocatorContract", "RegressorContract", "TermContract"]


@cache
def _portrait() -> tuple[Annotator, Tensor]:
    return enrol(DATA / "portrait.jpg", overrides=["device=cpu"]), read_grey(DATA / "portrait.jpg")


class FeatureContract(ABC):
    @abstractmethod
    def make(self) -> nn.Module: ...

    def test_covers_the_chip_and_treats_each_alone(self) -> None:
        chips, features = torch.rand(3, 1, chip.SIDE, chip.SIDE), self.make().eval()
        maps = features(chips)
        assert maps.shape[2] == maps.shape[3] in (chip.SIDE, chip.SIDE // 2)
        assert_close(maps[1:2], features(chips[1:2]), atol=1e-4, rtol=1e-4)

    def test_has_finite_values_and_gradients_on_black_and_white(self) -> None:
        chips = torch.tensor([0.0, 1.0]).view(2, 1, 1, 1).repeat(1, 1, chip.SIDE, chip.SIDE).requires_grad_()
        maps = self.make().eval()(chips)
        assert maps.isfinite().all()
        assert torch.autograd.grad(maps.sum(), chips)[0].isfinite().all()


class TermContract(ABC):
    """For a term of the shape's weights whose gradient is its cost's own."""

    @abstractmethod
    def make(self) -> Term: ...

    def test_the_gradient_matches_finite_differences(self) -> None:
        fits = self._fits()
        gradient = self._at(fits).gradient[..., 4:]
        direction = torch.nn.functional.normalize(gradient, dim=-1)
        after, before = (self._at(replace(fits, weights=fits.weights + h * direction)) for h in (0.05, -0.05))
        assert_close((after.cost - before.cost) / 0.1, (gradient * direction).sum(-1), atol=0.01, rtol=0.1)

    def test_the_hessian_is_symmetric_and_not_negative(self) -> None:
        hessian = self._at(self._fits()).hessian
        slack = 1e-3 * float(hessian.abs().max())
        assert_close(hessian, hessian.mT, atol=slack, rtol=0)
        assert torch.linalg.eigvalsh(hessian).min() >= -slack

    def test_a_batch_costs_what_its_members_do(self) -> None:
        fits = self._fits()
        assert_close(self._at(fits).cost[1:, 2:], self._at(fits[1:, 2:]).cost, atol=1e-2, rtol=1e-3)

    def _fits(self) -> Fits:
        annotator, _ = _portrait()
        anchors = chip.face_to_grid(annotator.model.anchors)(annotator.model.anchors[:2])
        fits = annotator.fitter.search.from_anchors(annotator.model, anchors)
        return replace(
            fits, weights=torch.randn(fits.weights.shape, generator=torch.Generator().manual_seed(0))
        )

    def _at(self, fits: Fits) -> Quadratic:
        model = _portrait()[0].model
        maps = model.descriptor(torch.zeros(len(fits.view), 1, chip.SIDE, chip.SIDE))[0]
        return self.make()(Iterate(model, 0, maps, fits, *model.shape(fits.view, fits.weights)))


class LocatorContract(ABC):
    @abstractmethod
    def make(self) -> Locator: ...

    def test_leads_the_fitter_to_the_face_and_to_nothing_in_a_blank_image(self) -> None:
        annotator, photo = _portrait()
        images = torch.stack([torch.full_like(photo, 128), photo])
        found = replace(annotator, fitter=replace(annotator.fitter, locator=self.make())).annotate(images)
        assert found.status == ["no_face", "ok"]
        assert (found.points[1] - annotator.annotate([photo]).points[0]).norm(dim=-1).mean() < 1.5

    def test_searches_only_the_images_that_it_is_asked_to(self) -> None:
        locator, pyramid = self.make(), Pyramid(_portrait()[1].expand(3, -1, -1, -1))
        sweeps = [
            locator(pyramid, torch.tensor([2]), sweep) for sweep in range(len(locator.sweeps(pyramid.size)))
        ]
        assert set(torch.cat([proposals.image for proposals in sweeps]).tolist()) == {2}


class FormatContract(ABC):
    """For a format that is written as well as read."""

    @abstractmethod
    def make(self) -> Format: ...

    def test_points_come_back_in_order_to_a_hundredth_of_a_pixel(self, tmp_path: Path) -> None:
        format, image = self.make(), tmp_path / "face.png"
        write_image(image, torch.zeros(1, 60, 80, dtype=torch.uint8))
        points = 50 * torch.rand(12, 2, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
        path = image.with_suffix(format.suffixes[0])
        write_faces([Face(Landmarks.from_points(points), image)], path, format.name)
        (face,) = read_faces(path)
        assert_close(face.landmarks.points, points, atol=0.01, rtol=0)
