"""Following a face from frame to frame."""

import math
from dataclasses import replace
from unittest.mock import patch

import pytest
import torch

from facegp.fitting.fitter import Fitter
from facegp.fitting.tracking import STRETCH, find_cuts, track
from facegp.models.cohort import Cohort
from tests.cli.running import drifting
from tests.people import error, expressive, shot


def tracked(annotator, frames):
    with torch.inference_mode():
        return annotator.track(torch.stack(frames), smoothed=False)


def with_fitted_frames(annotator, frames):
    """The annotations, and the frames between the searched ones that were fitted."""
    with patch.object(Fitter, "followed", autospec=True, side_effect=Fitter.followed) as follow:
        found = tracked(annotator, frames)
    return found, {frame for call in follow.call_args_list for frame in call.args[3].tolist()}


def test_one_frame_a_stretch_is_searched_and_no_seam_shows(annotator):
    frames, truth = drifting(2 * STRETCH + 1)
    with patch.object(Fitter, "annotate", autospec=True, side_effect=Fitter.annotate) as search:
        found = tracked(annotator, frames)
    assert sum(len(call.args[2]) for call in search.call_args_list) == 3
    assert set(found.status) == {"ok"}
    truth = torch.from_numpy(truth).float()
    assert error(found.points, truth).max() < 2
    assert (found.points - truth).diff(dim=0).norm(dim=-1).mean(1).max() < 0.3


def test_a_face_that_leaves_or_is_covered_is_reported_and_found_again(annotator):
    frames, truth = drifting(17)
    frames[4] = frames[5] = torch.full_like(frames[0], 120)
    left, top = truth[12].min(0).astype(int)
    right, bottom = truth[12].max(0).astype(int)
    frames[12][:, top + (bottom - top) // 8 : bottom, left:right] = 90
    found = tracked(annotator, frames)
    assert [index for index, status in enumerate(found.status) if status != "ok"] == [4, 5, 12]
    assert found.status[4] == "no_face" and found.points[4].isnan().all()
    good = found.verdict == 0
    assert error(found.points, torch.from_numpy(truth).float())[good].max() < 2


def test_a_cut_is_noticed_and_the_face_is_sought_afresh(annotator):
    after = shot(yaw=10, scale=0.8, shift=(45, -30))
    frames = [*drifting(4)[0], *[after.image // 2] * 3]
    assert find_cuts(torch.stack(frames)).tolist() == [True, False, False, False, True, False, False]
    found = tracked(annotator, frames)
    assert set(found.status) == {"ok"} and error(found.points[4:], after.points).max() < 4


def test_a_window_starts_a_shot_only_if_it_differs_from_the_frame_before():
    before, *frames = drifting(3)[0]
    frames = torch.stack(frames)
    assert not find_cuts(frames, before).any()
    assert find_cuts(frames, 255 - before)[0] and find_cuts(frames, before[:, 1:])[0]


def test_people_s_clips_that_are_tracked_together_come_out_as_they_do_alone(annotator, modeller):
    other = replace(annotator, model=modeller([shot(1).reference]))
    first, second = drifting(7)[0], [shot(1, yaw).image for yaw in range(0, 18, 2)]
    cohort = Cohort.of([annotator.model] * 7 + [other.model] * 9)
    cuts = torch.cat([find_cuts(torch.stack(clip)) for clip in (first, second)])
    together = track(cohort, annotator.fitter, torch.stack(first + second), cuts)
    alone = torch.cat([tracked(annotator, first).points, tracked(other, second).points])
    torch.testing.assert_close(together.points, alone, rtol=0, atol=0.01)


def test_a_trembling_face_is_carried_by_its_pixels_to_a_fraction_of_one(annotator):
    shifts = 1.5 * torch.rand(9, 2, generator=torch.Generator().manual_seed(0))
    shots = [shot(roll=index % 2 / 2, shift=tuple(shift)) for index, shift in enumerate(shifts.tolist())]
    found, fitted = with_fitted_frames(annotator, [each.image for each in shots])
    misses = found.points - torch.stack([each.points for each in shots])
    assert not fitted and set(found.status) == {"ok"}
    assert (misses - misses.mean(0)).norm(dim=-1).mean(1).max() < 0.2
    assert 0.3 < (found.angles[1::2, 2].mean() - found.angles[::2, 2].mean()) < 0.7


@pytest.mark.parametrize("frame", [3, 6])
@pytest.mark.parametrize("event", ["closed_eyes", "open_mouth", "a turn"])
def test_what_happens_in_a_single_frame_is_fitted_and_not_passed_over(annotator, event, frame):
    frames, odd = [shot().image] * 9, shot(0, 7) if event == "a turn" else expressive(event, 0.8)
    frames[frame] = odd.image
    found, fitted = with_fitted_frames(annotator, frames)
    assert frame in fitted and not fitted & {1, 4}
    assert error(found.points[frame], odd.points) < error(found.points[0], odd.points) * 0.8


def test_a_blink_s_onset_is_not_spread_over_the_frames_before_it(annotator):
    found = tracked(annotator, [shot().image] * 4 + [expressive("closed_eyes").image])
    gaps = (found.points[:, [37, 44]] - found.points[:, [41, 46]]).norm(dim=-1).mean(1)
    assert ((gaps[0] - gaps[1:4]).abs() < 0.15 * (gaps[0] - gaps[4])).all()


def test_flow_follows_a_turning_head_as_well_as_fitting_every_frame_does(annotator):
    shots = [shot(0, 25 * math.sin(index / 9), 6 * math.sin(index / 4)) for index in range(STRETCH + 1)]
    frames, truth = [each.image for each in shots], torch.stack([each.points for each in shots])
    found, fitted = with_fitted_frames(annotator, frames)
    plain, all_fitted = with_fitted_frames(
        replace(annotator, fitter=replace(annotator.fitter, flow=None)), frames
    )
    assert len(all_fitted) == STRETCH - 1 > 1.5 * len(fitted)
    assert error(found.points, truth).mean() < error(plain.points, truth).mean() + 0.1 < 2
    assert (found.angles - annotator.annotate(frames).angles)[:, :2].abs().mean() < 1


@pytest.mark.parametrize("count", [0, 1, 2])
def test_the_shortest_clips_get_a_result_for_each_frame(annotator, count):
    assert annotator.track(shot().image.expand(count, -1, -1, -1)).status == ["ok"] * count


def test_running_out_of_memory_in_a_video_shrinks_the_batch(annotator):
    def cramped(fitter, model, chips, *rest, solve=Fitter.solve):
        if len(chips.sizes) > 1:
            raise torch.OutOfMemoryError
        return solve(fitter, model, chips, *rest)

    frames = [shot(0, 4 * index).image for index in range(6)]
    with patch.object(Fitter, "solve", cramped):
        found = tracked(annotator, frames)
    torch.testing.assert_close(found.points, tracked(annotator, frames).points, rtol=0, atol=0.01)
