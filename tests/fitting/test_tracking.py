"""Following a face from frame to frame."""

from unittest.mock import patch

import torch

from facegp.fitting.fitter import Fitter
from facegp.fitting.tracking import STRETCH, find_cuts, track
from tests.cli.running import drifting
from tests.people import error, shot


def tracked(annotator, frames, lengths=()):
    frames = torch.stack(frames)
    cuts = torch.cat([find_cuts(clip) for clip in frames.split(lengths or len(frames))])
    with torch.inference_mode():
        return track(annotator.model, annotator.fitter, frames, cuts, lengths)


def test_one_frame_a_stretch_is_searched_and_no_seam_shows(annotator):
    frames, truth = drifting(2 * STRETCH)
    with patch.object(Fitter, "annotate", autospec=True, side_effect=Fitter.annotate) as search:
        found = tracked(annotator, frames)
    assert sum(len(call.args[2]) for call in search.call_args_list) == 2
    assert set(found.status) == {"ok"}
    truth = torch.from_numpy(truth).float()
    assert error(found.points, truth).max() < 2
    assert (found.points - truth).diff(dim=0).norm(dim=-1).mean(1).max() < 0.3


def test_a_face_that_leaves_or_is_covered_is_reported_and_found_again(annotator):
    frames, truth = drifting(STRETCH)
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


def test_clips_that_are_tracked_together_come_out_as_they_do_alone(annotator):
    first, second = drifting(3)[0], drifting(5)[0][::-1]
    together = tracked(annotator, first + second, [3, 5])
    alone = torch.cat([tracked(annotator, clip).points for clip in (first, second)])
    torch.testing.assert_close(together.points, alone, rtol=0, atol=0.005)
