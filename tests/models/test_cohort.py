"""People who are modelled and fitted together get what they would alone."""

from dataclasses import replace
from unittest.mock import patch

import pytest
import torch
from torch.testing import assert_close

from facegp.annotator import Annotator, annotate_people
from facegp.enrolment.references import Reference
from facegp.errors import InputError
from facegp.fitting.fitter import Fitter
from facegp.fitting.locator import Proposals
from facegp.geometry.landmarks import Landmarks
from facegp.io.config import configure
from facegp.models.cohort import Cohort, kind
from facegp.workflows.assembly import make_fitter, make_modeller
from tests.conftest import CPU
from tests.people import error, shot

pytestmark = [
    pytest.mark.filterwarnings("error:There is a performance drop"),
    pytest.mark.filterwarnings("ignore:the prior was trained"),
]


def own_markup(picture, first=17):
    return Reference(picture.image, Landmarks.from_points(picture.points[first:]))


def test_many_models_are_those_that_are_built_one_by_one(modeller):
    hidden = shot(3).points.index_fill(0, torch.tensor([19]), torch.nan)
    people = [
        [shot(1).reference],
        [replace(shot().reference, image=torch.zeros(1, 90, 90))],
        [own_markup(shot(2, size=(250, 330)))],
        [replace(shot(3).reference, landmarks=Landmarks.from_points(hidden))],
        [],
        [own_markup(shot(4))],
        [shot(5).reference, shot(5, 15).reference],
    ]
    together = modeller.many(people)
    assert [isinstance(model, InputError) for model in together] == [0, 1, 0, 0, 1, 0, 0]
    assert "no face was found" in str(together[1])
    assert len({kind(together[index]) for index in (0, 2, 3, 5, 6)}) == 2
    for index in (0, 2, 3, 5, 6):
        model, alone = together[index], modeller(people[index])
        assert_close(
            model.attachment(model.shape.means), alone.attachment(alone.shape.means), atol=1e-4, rtol=0
        )
        assert_close(model.shape.modes, alone.shape.modes, atol=1e-4, rtol=0)
        assert (model.appearance[2].templates - alone.appearance[2].templates)[:, :, 0].abs().mean() < 1e-4


@pytest.mark.parametrize("choice", ["preset=default", "fitter=ic2d3d", "samplers=holistic"])
def test_people_s_faces_are_one_batch_and_come_out_as_they_do_alone(prior, choice):
    config = configure("fit", [choice])
    modeller, fitter = make_modeller(config, prior), make_fitter(config, CPU)
    models = modeller.many([[own_markup(shot(person))] for person in range(3)])
    targets = [
        (2, -15, (288, 288)),
        (0, 10, (260, 300)),
        (2, 5, (288, 288)),
        (1, 20, (288, 288)),
        (2, 0, (288, 288)),
    ]
    images = [shot(person, yaw, size=size).image for person, yaw, size in targets]
    own = [models[person] for person, *_ in targets]
    with patch.object(Fitter, "solve", autospec=True, side_effect=Fitter.solve) as solve:
        together = annotate_people(own, fitter, images)
    assert solve.call_count == 1 or choice == "samplers=holistic"  # whose doubts make it search further
    for index, (model, image) in enumerate(zip(own, images, strict=True)):
        alone = Annotator(model, fitter).annotate([image])
        assert together.status[index] == alone.status[0]
        assert_close(together.points[index], alone.points[0], atol=0.05, rtol=0)
        assert_close(together.angles[index], alone.angles[0], atol=0.1, rtol=0)


def test_a_person_with_many_faces_does_not_swell_the_others_batches(modeller):
    def shifted(model, faces):
        widths.append(len(faces.image))
        return Proposals(faces.image, faces.anchors + model.anchors[0])

    models, widths = modeller.many([[shot(person).reference] for person in range(3)]), []
    own = [models[person] for person in [1] * 20 + [0, 2, 0, 0] + [1] * 20]
    faces = Proposals(torch.arange(44), torch.rand(44, 5, 2))
    found = Cohort.of(own).map(shifted, faces, appearance=False)
    assert sorted(widths) == [3, 40] and found.image.tolist() == list(range(44))
    assert_close(found.anchors, faces.anchors + torch.stack([model.anchors[0] for model in own]))


def test_two_people_in_one_photo_are_each_found_as_themselves(modeller, fitter):
    pictures = shot(3, 10), shot(4, -10)
    photo = torch.cat([picture.image for picture in pictures], 2)
    found = annotate_people(modeller.many([[shot(4).reference], [shot(3).reference]]), fitter, [photo] * 2)
    assert (
        error(
            found.points, torch.stack([pictures[1].points + torch.tensor([288, 0]), pictures[0].points])
        ).max()
        < 3
    )


def test_models_of_different_kinds_are_refused(modeller, fitter):
    models = modeller.many([[shot().reference], [own_markup(shot(1))]])
    with pytest.raises(InputError, match="one prior and give as many points"):
        annotate_people(models, fitter, [shot().image] * 2)
    with pytest.raises(InputError, match="a model for each image"):
        annotate_people(models[:1], fitter, [shot().image] * 2)
