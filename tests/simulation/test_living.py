import itertools

import numpy as np
import pytest

from appliance.simulation import clips
from appliance.simulation.coverings import print_with_hole, textured_lens
from appliance.simulation.globe import Globe
from appliance.simulation.living import living
from appliance.simulation.pupil import Pupil, Reflex
from tests.support import eye

NEAR = eye().close_up()


def darkness(image):
    """The pupil's area, in pixels."""
    return np.count_nonzero(image[NEAR.radius < 0.8] < 40)


def test_a_reflex_starts_late_and_recovers_slowly_at_any_frame_rate():
    def trace(fps):
        reflex = Reflex(depth=0.4, latency=0.25, narrowing=0.2, widening=2)
        return [reflex(n / fps, 1 <= n / fps < 3) for n in range(5 * fps + 1)][:: fps // 5]

    assert trace(5) == pytest.approx(trace(120), abs=0.01)
    before, early, full, after = (trace(5)[round(5 * seconds)] for seconds in (1.2, 1.6, 3, 5))
    assert (before, full) == pytest.approx((0, 0.4), abs=0.002)
    assert (early, after) == pytest.approx((0.2, 0.2), abs=0.03)


def test_a_pupil_narrows_after_the_eyes_were_closed():
    pupil = Pupil(0.4, np.random.default_rng(0), calm=True)
    sizes = [pupil.size(n / 10, lit=False, shut=5 <= n < 15) for n in range(25)]
    assert sizes[16] - sizes[23] > 0.03


def test_a_pupil_answers_the_light_unless_a_trace_stands_in_for_its_reflex():
    def narrowed(**options):
        rng = np.random.default_rng(0)
        frames = living(NEAR, NEAR.image, rng, fps=2, light=lambda: True, calm=True, **options)
        first, *_, last = itertools.islice(frames, 4)
        return 1 - (darkness(last) / darkness(first)) ** 0.5

    assert narrowed() > 0.2
    assert narrowed(response=lambda seconds, _: seconds / 15) == pytest.approx(0.1, abs=0.05)


def test_a_video_shows_the_light_and_does_not_answer_it():
    dark, lit = (
        next(itertools.islice(clips.video(np.random.default_rng(0), fps=1, light=lambda on=on: on), 2, None))
        for on in (False, True)
    )
    assert lit.mean() > 1.01 * dark.mean()
    assert np.count_nonzero(lit < 40) == pytest.approx(np.count_nonzero(dark < 40), rel=0.15)


@pytest.mark.parametrize(
    "covering",
    [print_with_hole(NEAR, 0.1), textured_lens(NEAR, np.random.default_rng(0))],
    ids=["hole", "lens"],
)
def test_a_covering_stays_still_while_the_pupil_moves(covering):
    def change(covering):
        globe = Globe(NEAR, np.random.default_rng(0), covering)
        return np.abs(globe.moved(NEAR.boundaries.dilation - 0.05) - globe.moved(NEAR.boundaries.dilation))

    covered, bare = change(covering), change(None)
    outer, edge = (NEAR.past_pupil > 0.25) & (NEAR.radius < 0.9), np.abs(NEAR.past_pupil + 0.025) < 0.02
    assert covered[outer].mean() < 0.8 * bare[outer].mean()
    assert covered[edge].mean() == pytest.approx(bare[edge].mean(), rel=0.1)
