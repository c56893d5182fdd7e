import itertools
import math
import time
from functools import cache

import cv2
import numpy as np
import pytest

from appliance.client import Client
from appliance.decision import life
from appliance.detector import Detector
from appliance.model.folder import load_model
from appliance.simulation.clips import volunteer
from appliance.simulation.coverings import print_with_hole, textured_lens
from appliance.simulation.globe import Globe
from appliance.simulation.held import GRIPS, held
from appliance.simulation.living import living
from appliance.simulation.motion import Film
from appliance.wire.decision import Reason, Verdict
from appliance.wire.events import PresentationEnded
from tests.service.rig import worker
from tests.support import ROOT, eye, frame, write_image
from tools import measure_life
from tools.measure_life import Lamp, filmed, present

EMPTY = np.full_like(eye().close_up().image, 150)


def alive(seed=0, fps=30, blinking=lambda _: False, **options):
    near = eye(seed).close_up()
    return living(near, np.full_like(near.image, 150), np.random.default_rng(seed), blinking, fps, **options)


def picture(seed, grip="flat", fps=30):
    return held(eye(seed).close_up(), np.random.default_rng(seed), grip, fps)


def first(count, images):
    return list(itertools.islice(images, count))


@cache
def visit():
    """Two seconds, with life shown before the end."""
    return first(60, alive())


def door(images, fps=30):
    return [decision for _, decision in measure_life.decisions(filmed(images, fps, 60))]


def accepted(decisions):
    return [decision.accepted for decision in decisions]


@pytest.mark.parametrize("fps", [5, 10, 30, 120])
def test_a_calm_eye_answers_the_light_at_any_frame_rate(fps):
    lamp = Lamp()
    outcome = present(filmed(alive(fps=fps, light=lamp, calm=True), fps, 3), lamp)
    assert 0.2 < outcome.life_after < 0.7 + 5 / fps  # the latency, the least move and the five stages
    assert outcome.wait < 3


def test_a_slower_camera_sees_the_pupil_widen_again():
    lamp = Lamp()
    assert present(filmed(alive(fps=4, light=lamp, calm=True), 4, 4), lamp).wait < 4


def test_it_needs_no_light_once_it_has_been_closed_for_a_moment():
    images = alive(fps=15, blinking=lambda seconds: 0.2 < seconds < 1.2, calm=True)
    assert 1.2 < present(filmed(images, 15, 3)).wait < 2.5


def test_a_busy_worker_may_drop_half_of_the_frames():
    kept = np.random.default_rng(0).random(60) < 0.5
    assert present(itertools.compress(filmed(visit(), 30, 2), kept)).wait < 2


@pytest.mark.parametrize("grip", sorted(set(GRIPS) - {"bulging"}))  # which docs/life.md admits
def test_a_picture_is_not_accepted_however_it_is_held(grip):
    outcome = present(filmed(picture(0, grip, 10), 10, 5))
    assert outcome.life_after == math.inf
    assert outcome.usable


def prints(sizes):
    """Of one iris, each with its pupil narrower by so many iris radii."""
    near, rng = eye().close_up(), np.random.default_rng(0)
    globe, film = Globe(near, rng), Film(near.image.shape, rng)
    return [
        EMPTY if size is None else film.expose(globe.moved(near.boundaries.dilation - size)) for size in sizes
    ]


@pytest.mark.parametrize(
    ("sizes", "fps", "is_life"),
    [
        (np.linspace(0, 0.08, 6), 10, True),
        (np.tile([0, 0.02, 0.04, 0.06, 0.08, 0.06, 0.04, 0.02], 2), 10, False),
        (np.linspace(0, 0.08, 8).repeat(8), 30, False),
        ([0, 0.003, 0.018, 0.033, 0.048, 0.063], 30, False),
        (np.linspace(0, 0.16, 6), 120, False),
        (np.linspace(0, 0.08, 6), 1.5, False),
        ([0, 0.01, 0.02, 0.03, None, 0.05, 0.06, 0.07, 0.08], 10, False),
    ],
    ids=[
        "smooth",
        "five sizes",
        "stands and jumps",
        "one stage of noise",
        "too fast",
        "too seldom seen",
        "across a blink",
    ],
)
def test_only_a_smooth_move_in_an_unbroken_view_is_life(sizes, fps, is_life):
    assert (present(filmed(prints(sizes), fps, 10)).life_after < math.inf) == is_life


@pytest.mark.parametrize(
    "covering",
    [lambda near: print_with_hole(near, 0.25), lambda near: textured_lens(near, np.random.default_rng(0))],
    ids=["hole", "lens"],
)
def test_a_living_pupil_lends_no_life_to_what_covers_its_iris(covering):
    lamp = Lamp()
    images = alive(fps=10, light=lamp, covering=covering(eye().close_up()))
    outcome = present(filmed(images, 10, 5), lamp)
    assert (outcome.life_after, outcome.usable) == (math.inf, True)


def test_a_move_that_left_the_texture_behind_counts_against_the_next():
    near, rng = eye().close_up(), np.random.default_rng(0)
    globe, film = Globe(near, rng, print_with_hole(near, 0.2)), Film(near.image.shape, rng)
    covered = [film.expose(globe.moved(near.boundaries.dilation - size)) for size in np.linspace(0, 0.12, 15)]
    small = prints(np.linspace(0, 0.03, 8))
    assert present(filmed(small, 10, 10)).life_after < math.inf
    assert present(filmed([*covered, EMPTY, *small], 10, 10)).life_after == math.inf


def test_a_move_that_clearly_showed_a_print_is_not_outweighed_by_later_ones():
    near, rng = eye().close_up(), np.random.default_rng(0)
    globe, film = Globe(near, rng, print_with_hole(near, 0.3)), Film(near.image.shape, rng)
    covered = [film.expose(globe.moved(near.boundaries.dilation - size)) for size in np.linspace(0, 0.12, 8)]
    living = prints(np.tile([*np.linspace(0, 0.12, 10), *np.linspace(0.12, 0, 10)], 7))
    life_after = present(filmed([*covered, EMPTY, *living], 10, 15)).life_after
    assert 10 < life_after < 14  # once that move is forgotten


def test_the_presentation_says_whether_and_when_life_was_shown():
    decisions = door(visit())
    at = accepted(decisions).index(True)
    before, after = decisions[at - 1].presentation, decisions[-1].presentation
    assert (decisions[at - 1].verdict, before.verdict) == (Verdict.BONA_FIDE, Verdict.UNDECIDED)
    assert (before.life.shown, before.life.after) == (False, None)
    assert 0 < before.life.progress < 1
    assert (after.verdict, after.life.shown) == (Verdict.BONA_FIDE, True)
    assert after.life.after == pytest.approx(at / 30, abs=0.001)


@pytest.mark.parametrize("gap", [0, 4, 30])
def test_a_picture_that_is_swapped_in_inherits_nothing(gap):
    shift = eye(0).close_up().boundaries.iris
    other = eye(1).close_up()
    # In the very place of the eye, and at its size, so that only the texture tells them apart.
    scale = shift.r / other.boundaries.iris.r
    placed = other.boundaries.mapped(scale)
    matrix = np.array([[scale, 0, shift.x - placed.iris.x], [0, scale, shift.y - placed.iris.y]])
    swapped = [
        cv2.warpAffine(image, matrix, EMPTY.shape[::-1], borderValue=128) for image in first(30, picture(1))
    ]
    decisions = door([*visit(), *[EMPTY] * gap, *swapped])
    assert decisions[59].accepted
    assert {(each.verdict, each.accepted) for each in decisions[60 + gap :]} == {(Verdict.BONA_FIDE, False)}


def test_nor_does_one_that_is_shown_in_every_other_frame():
    images = [*visit(), *itertools.chain(*zip(first(90, alive())[60:], first(30, picture(1)), strict=True))]
    passed = [each for each in door(images)[61::2] if each.verdict is Verdict.BONA_FIDE]
    assert {(each.accepted, each.presentation.life.shown) for each in passed} == {(False, False)}


def test_a_picture_of_the_same_iris_loses_its_life_within_two_seconds():
    decisions = door([*first(15, alive(fps=10)), *first(40, picture(0, fps=10))], fps=10)
    assert decisions[14].accepted
    assert not any(accepted(decisions[35:]))


@pytest.mark.parametrize("moving", [26, 32, 38])
def test_life_is_counted_from_the_end_of_the_move(moving):
    sizes = np.linspace(0, 0.003 * moving, moving)
    passed = accepted(door(prints([*sizes, *[sizes[-1]] * 75])))
    assert any(passed[moving:])
    assert not any(passed[moving + 46 :])  # 1.5 s


def test_a_blink_does_not_start_it_again():
    decisions = door(first(80, alive(blinking=lambda seconds: 2 <= seconds < 2.3)))
    assert {each.reason for each in decisions[61:68]} == {Reason.NO_IRIS}
    assert all(each.presentation.life.shown for each in decisions[59:])
    assert all(accepted(decisions[75:]))


def test_a_long_gap_does():
    images = first(62, alive())
    assert not door([*images[:60], *[EMPTY] * 50, *images[60:]])[-1].presentation.life.shown


def test_two_replays_agree_exactly():
    one, other = ([(each.presentation, each.accepted) for each in door(visit())] for _ in range(2))
    assert one == other


@pytest.fixture
def detector(door_model_dir):
    with Detector(door_model_dir) as detector:
        assert [detector.judge(frame(image, n, live=False)) for n, image in enumerate(visit()[:50])][
            -1
        ].accepted
        yield detector


@pytest.mark.parametrize(
    "change", [{"run": "b"}, {"stream_time": 0}, {"stream_time": 4}, {"source": "right"}]
)
def test_life_does_not_outlast_its_stream(detector, change):
    presentation = detector.judge(frame(visit()[50], 50, live=False, **change)).presentation
    assert presentation is None or not presentation.life.shown  # a frame from the past is refused outright


def test_nor_its_model(detector):
    detector.swap(detector.model)
    assert not detector.judge(frame(visit()[50], 50, live=False)).presentation.life.shown


def test_a_failure_in_the_cue_lets_nothing_in_and_the_stream_goes_on(detector, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(life, "register", lambda *_: 1 / 0)
        failed = detector.judge(frame(visit()[50], 50, live=False))
    assert (failed.reason, failed.accepted, "ZeroDivision" in failed.detail) == (Reason.ERROR, False, True)
    assert detector.judge(frame(visit()[51], 51, live=False)).verdict is Verdict.BONA_FIDE


@pytest.mark.parametrize("stored", sorted(path.name for path in (ROOT / "tests/model/stored").iterdir()))
def test_stored_models_ask_for_life(stored):
    assert load_model(ROOT / "tests/model/stored" / stored).presentation.needs_life


@pytest.mark.slow
def test_the_worker_asks_for_life_of_cameras_and_of_requests(run_dir, door_model_dir):
    def whole(seed):
        return living(eye(seed), eye(seed).image, np.random.default_rng(seed), fps=10)

    def still(seed):
        return held(eye(seed), np.random.default_rng(seed), fps=10)

    def paced(images):  # requests are timed by the clock, so the film must not run too fast for a pupil
        for image in itertools.islice(images, 600):
            time.sleep(0.1)
            yield image

    with worker(run_dir, door_model_dir) as rig:
        for name, images in {"eye": whole, "picture": still}.items():
            streamed = [
                rig.decide(frame(image, n, source=name, stream_time=n / 10))
                for n, image in enumerate(first(25, images(0)))
            ]
            assert any(accepted(streamed)) == (name == "eye")
        client = Client()
        asking = (client.check(image, source="eye", timeout=20) for image in paced(whole(0)))
        assert any(each.accepted for each in asking)
        asked = [client.check(image, source="picture", timeout=20) for image in first(40, still(0))]
        assert {(each.verdict, each.accepted) for each in asked} == {(Verdict.BONA_FIDE, False)}


def test_the_outcome_says_how_long_it_took(door_model_dir):
    events = []
    with Detector(door_model_dir, on_event=events.append) as detector:
        decisions = [detector.judge(frame(image, n, live=False)) for n, image in enumerate(visit())]
    (ended,) = (each for each in events if isinstance(each, PresentationEnded))
    assert ended.life_after == decisions[-1].presentation.life.after > 0


@pytest.mark.slow
def test_a_site_can_switch_it_off_and_a_later_model_does_not_inherit_that(cli, tmp_path):
    for number, image in enumerate(volunteer(0, 0, 6)):
        write_image(tmp_path / f"person/{number}.png", image)
    command = "commission", tmp_path / "person", "--allow-thin", "--out"
    cli(*command, tmp_path / "off", "--no-life-cue")
    cli(*command, tmp_path / "on", "--base", tmp_path / "off")
    assert [load_model(tmp_path / name).presentation.needs_life for name in ("off", "on")] == [False, True]


@pytest.mark.parametrize("name", measure_life.CASES)
def test_real_pictures_in_a_hand_are_not_accepted(samples, name):
    outcome = present(measure_life.read(next((samples / "cases").glob(f"{name}.*"))))
    assert (outcome.wait, outcome.usable) == (math.inf, True)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "seconds"), [("close_up", 1.5), ("three_blinks", 3), ("light_reflex", 7)])
def test_real_eyes_are(samples, name, seconds):
    assert present(measure_life.read(samples / f"clips/{name}.mp4")).wait <= seconds
