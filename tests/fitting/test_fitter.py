from dataclasses import replace

import pytest
import torch
from torch.nn.functional import interpolate, pad
from torch.testing import assert_close

from facegp.annotator import Annotator, annotate_people
from facegp.contracts import LocatorContract
from facegp.enrolment.references import Reference
from facegp.errors import InputError
from facegp.fitting.locator import Proposals, PyramidLocator
from facegp.geometry.album import Album
from facegp.geometry.landmarks import Landmarks
from facegp.geometry.markup import CORNERS
from facegp.io.config import configure
from facegp.io.saved import load_detector
from facegp.models.cohort import Cohort
from facegp.training.augmentation import clutter
from facegp.workflows.assembly import make_fitter, make_modeller, make_prior
from tests.conftest import CPU
from tests.people import MARKUP, error, shot


class TestPyramidLocator(LocatorContract):
    def make(self):
        return PyramidLocator(load_detector())


@pytest.mark.parametrize("pose", [(25, 0, 0), (-25, 0, 0), (0, 12, 0), (0, -12, 0), (0, 0, 30), (15, 0, -30)])
def test_the_points_and_the_angles_follow_the_head(annotator, pose):
    target = shot(0, *pose)
    found = annotator.annotate([shot().image, target.image])
    assert found.status == ["ok", "ok"]
    assert error(found.points[1], target.points) < 3
    assert_close(found.angles[1] - found.angles[0], torch.tensor(pose).float(), atol=10, rtol=0)


@pytest.mark.parametrize(
    ("scale", "size", "place"), [(0.42, (600, 800), (430, 90)), (7, (2100, 2400), (40, 300))]
)
def test_small_and_huge_faces_are_found_among_clutter(annotator, scale, size, place):
    torch.manual_seed(0)
    face = interpolate(shot(0, 10).image[None] / 255, scale_factor=scale, mode="bilinear", antialias=True)[0]
    scene, (top, left), side = interpolate(clutter(1, 200), size, mode="bilinear")[0], place, face.shape[-1]
    scene[:, top : top + side, left : left + side] = face
    truth = (shot(0, 10).points + 0.5) * side / 288 - 0.5 + torch.tensor([left, top])
    found = annotator.annotate([scene])
    assert found.status == ["ok"]
    assert error(found.points[0], truth) < 3.5


def test_a_face_that_is_glimpsed_at_the_wrong_scale_gets_good_anchors(fitter):
    album, truth = Album.of([shot().image] * 2), MARKUP.anchor_points(shot().points)
    glimpses = truth.mean(0) + 1.6 * (truth - truth.mean(0)) + torch.tensor([[[25, 0]], [[-10, 25]]])
    once = fitter.inspector(album, proposals := Proposals(torch.arange(2), glimpses))
    faces = fitter.inspector.confirmed(album, proposals)
    misses = [(each.anchors - truth)[:, CORNERS].norm(dim=-1).mean() for each in (once, faces)]
    assert len(faces.image) == 2 and misses[1] < 0.6 * misses[0]


def test_images_without_a_face_have_no_points(annotator):
    torch.manual_seed(0)
    found = annotator.annotate([*clutter(4, 200), torch.zeros(1, 1, 1), torch.rand(3, 7, 900)])
    assert found.status == ["no_face"] * 6
    assert found.points.isnan().all()


def test_the_person_wins_over_a_larger_stranger_who_faces_the_camera(modeller, fitter):
    own, stranger = shot(3, 20, scale=0.7), shot(4, scale=1.2)
    found = Annotator(modeller([shot(3).reference]), fitter).annotate(
        [torch.cat([stranger.image, own.image], 2)]
    )
    assert error(found.points[0], own.points + torch.tensor([288, 0])) < 3


def test_a_box_chooses_the_face(annotator):
    image, points = shot().image.repeat(1, 1, 2), shot().points
    boxes = torch.cat([points.amin(0), points.amax(0)]) + torch.tensor([[0], [288]]) * torch.tensor(
        [1, 0, 1, 0]
    )
    found = annotator.annotate([image, image], boxes)
    assert error(found.points, points + boxes[:, None, :2] - boxes[0, :2]).max() < 1.5


def test_a_covered_part_stops_pulling_and_is_reported(annotator):
    torch.manual_seed(0)
    target, eye = shot(0, 10), list(range(36, 42))
    x, y = target.points[eye].mean(0).long().tolist()
    covered = target.image.clone()
    covered[:, y - 18 : y + 14, x - 18 : x + 18] = interpolate(255 * torch.rand(1, 1, 8, 9), (32, 36))[
        0
    ].byte()
    found = annotator.annotate([target.image, covered])
    assert error(found.points[1], target.points) < 3
    assert (found.uncertainty[1, eye] > 1.2 * found.uncertainty[0, eye]).all()
    assert found.visible[0].all()
    assert found.visible[1, 48:].all()
    assert not found.visible[1, eye].all()


def test_a_fit_on_the_wrong_place_or_half_outside_is_not_ok(annotator):
    cohort, album = Cohort.of([annotator.model]), Album.of([shot().image])
    wrong = annotator.fitter.followed(
        cohort, album, torch.tensor([0]), shot().points[None] + 45, annotator.fitter.leap
    )
    assert wrong.confidence < 0.1
    assert annotator.annotate([shot().image[..., :150]]).status != ["ok"]


def test_a_turn_beyond_the_priors_range_says_so(annotator):
    narrow = replace(annotator.model, reach=torch.tensor([[-15.0, -30], [15, 30]]))
    found = replace(annotator, model=narrow).annotate([shot().image, shot(0, 30).image])
    assert found.status == ["ok", "review"]
    assert "turned beyond" in found.messages[1]


def test_results_do_not_depend_on_the_batch_or_the_images_type(annotator):
    images = [shot(0, 20).image, pad(shot(0, -10).image, (0, 50)), shot(0, 0, 10).image]
    together = annotator.annotate(images).points
    for image, points in zip(images, together, strict=True):
        assert_close(
            annotator.annotate(image.expand(1, 3, -1, -1) / 255).points[0], points, atol=0.05, rtol=0
        )


def test_running_out_of_memory_shrinks_the_batch(annotator):
    class Cramped:
        def annotate(self, cohort, album, boxes):
            if len(album) > 1:
                raise torch.OutOfMemoryError
            return annotator.fitter.annotate(cohort, album, boxes)

    images = [shot(0, yaw).image for yaw in (-10, 0, 20)]
    found = replace(annotator, fitter=Cramped()).annotate(images)
    assert_close(found.points, annotator.annotate(images).points, atol=0.05, rtol=0)


def test_channels_last_is_refused_with_the_remedy(annotator):
    with pytest.raises(InputError, match="channels first"):
        annotator.annotate([torch.zeros(50, 60, 3)])


@pytest.mark.filterwarnings("ignore:the prior was trained")
@pytest.mark.parametrize("choice", ["preset=fast", "preset=paper", "fitter=ic2d3d", "fitter=project_out"])
def test_every_preset_and_fitter_finds_the_face(choice):
    config, target = (
        configure("fit", [choice, "regressor=fslr"] if "paper" in choice else [choice]),
        shot(0, 15),
    )
    model = make_modeller(config, make_prior(config, CPU))([shot().reference])
    found = Annotator(model, make_fitter(config, CPU)).annotate([target.image])
    assert found.status == ["ok"]
    assert error(found.points[0], target.points) < 3


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_gpu_agrees_with_the_cpu(annotator):
    config, device = configure("fit"), torch.device("cuda")
    model = make_modeller(config, make_prior(config, device))([shot().reference])
    images = [shot(0, yaw).image for yaw in (-20, 0, 20)]
    found = Annotator(model, make_fitter(config, device)).annotate(images).points.cpu()
    assert_close(found, annotator.annotate(images).points, atol=0.05, rtol=0)


@pytest.mark.filterwarnings("ignore:the prior was trained")
@pytest.mark.parametrize("choice", [["preset=default"], ["fitter=ic2d3d"], ["samplers=holistic"]], ids=str)
def test_every_constant_follows_the_inputs_device(choice):
    """With another default device, a tensor that is made without naming one spoils the result."""
    config, frames = configure("fit", choice), torch.stack([shot(0, yaw).image for yaw in (0, 2, 4)])
    modeller, fitter = make_modeller(config, make_prior(config, CPU)), make_fitter(config, CPU)
    references = [Reference(s.image, Landmarks.from_points(s.points[10:])) for s in (shot(), shot(0, 10))]
    with torch.device("meta"):
        models = modeller.many([references, references[:1], references[1:]])
        found = Annotator(models[0], fitter).track(frames)
        together = annotate_people(models, fitter, [frames[0], frames[1, :, :250], frames[2]])
    assert (together.points - found.points).norm(dim=-1).mean() < 2
    assert (found.points[2] - shot(0, 4).points[10:]).norm(dim=-1).mean() < 2


def test_what_lies_beyond_the_image_has_no_say(annotator):
    target = shot(0, -20)
    left = int(target.points[:, 0].min()) + 6
    found = annotator.annotate([target.image[..., left:]])
    assert error(found.points[0] + torch.tensor([left, 0]), target.points) < 2.5
    assert found.visible[0].tolist() == (found.points[0, :, 0] >= -0.5).tolist() != [True] * 68
