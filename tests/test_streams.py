import itertools
from dataclasses import replace

import cv2
import msgspec
import numpy as np
import pytest

from appliance.detector import Detector
from appliance.model.folder import load_model
from appliance.runtime.onnx_runtime import OnnxRunner
from appliance.simulation.lenses import render_lens
from appliance.simulation.prints import render_print
from appliance.sources.opening import pictures_in
from appliance.sources.video import open_video
from appliance.wire.decision import Reason, Verdict
from appliance.wire.geometry import Boundaries, Circle
from tests.support import eye, frame, fresh, write_video

LIVE = eye().image
PRINT = render_print(eye(), np.random.default_rng(0)).image
EMPTY = np.full((480, 640), 60, np.uint8)


@pytest.fixture
def detector(model):
    with Detector(model) as detector:
        yield detector


def stream(detector, images, **fields):
    return [detector.judge(frame(image, sequence, **fields)) for sequence, image in enumerate(images)]


def test_a_live_eye_is_accepted_from_its_sixth_frame(detector):
    decisions = stream(detector, [LIVE] * 8)
    assert [decision.accepted for decision in decisions] == [False] * 5 + [True] * 3
    assert (decisions[-1].presentation.id, decisions[-1].presentation.frames) == (1, 8)


def test_a_lone_image_is_never_accepted(detector):
    decisions = [detector.judge_alone(frame(LIVE, sequence)) for sequence in range(8)]
    assert {(d.verdict, d.accepted, d.presentation) for d in decisions} == {(Verdict.BONA_FIDE, False, None)}


def test_the_starter_scores_but_passes_nothing():
    with Detector(load_model()) as detector:
        decisions = stream(detector, [LIVE] * 8 + [PRINT])
    assert {(d.verdict, d.reason, d.accepted) for d in decisions} == {
        (Verdict.UNDECIDED, Reason.NOT_COMMISSIONED, False)
    }
    assert decisions[0].score < 0.5 < decisions[-1].score


def test_another_camera_is_refused_only_when_live(model):
    fitted = replace(model, fitted_on=msgspec.structs.replace(model.fitted_on, cameras=("Ours",)))
    with Detector(fitted) as detector:
        assert detector.judge_alone(frame(LIVE, camera="Ours")).verdict is Verdict.BONA_FIDE
        assert detector.judge_alone(frame(LIVE, camera="Theirs")).reason is Reason.CAMERA_CHANGED
        assert detector.judge_alone(frame(LIVE[:460])).reason is Reason.CAMERA_CHANGED
        assert detector.judge_alone(frame(LIVE[:460], live=False)).verdict is Verdict.BONA_FIDE


@pytest.mark.parametrize("buffers", [1, 4, 6, 8])
def test_a_frozen_feed_is_not_accepted_even_without_the_life_cue(door_model_dir, buffers):
    detector = Detector(load_model(door_model_dir).needing_life(False))
    frames = [
        msgspec.structs.replace(frame(LIVE, sequence), pixels=frame(LIVE, sequence % buffers).pixels)
        for sequence in range(40)
    ]
    decisions = [detector.judge(each) for each in frames]
    assert not any(decision.accepted for decision in decisions)
    assert {decision.reason for decision in decisions[buffers:]} == {Reason.REPEATED}


def test_a_frozen_feed_is_noticed_under_a_counter_and_a_codec(detector, tmp_path):
    stamped = [cv2.putText(LIVE.copy(), str(number), (5, 25), 0, 1, 255) for number in range(40)]
    source = open_video(write_video(tmp_path / "a.mp4", stamped, "mp4v"))
    decisions = [detector.judge(source.frame(picture)) for picture in source.pictures]
    assert (len(decisions), any(decision.accepted for decision in decisions)) == (40, False)


def test_a_replay_clears_no_suspicion_of_a_camera(detector):
    stream(detector, [PRINT] * 4)
    stream(detector, [EMPTY] * 70, live=False, run="file")
    assert not any(detector.judge(frame(LIVE, sequence)).accepted for sequence in range(4, 14))


def test_a_frame_that_was_not_looked_at_interrupts_trust(detector):
    assert stream(detector, [LIVE] * 8)[-1].accepted
    detector.judge(frame(LIVE, 8), stale=True)
    assert not detector.judge(frame(LIVE, 9)).accepted


@pytest.mark.parametrize("seed", range(5))
def test_a_given_iris_must_lie_on_the_limbus(detector, seed):
    pupil, iris = eye(seed).boundaries.pupil, eye(seed).boundaries.iris
    lens = render_lens(eye(seed), np.random.default_rng(seed)).image

    def decide(image, factor):
        return detector.judge_alone(frame(image), Boundaries(pupil, Circle(iris.x, iris.y, iris.r * factor)))

    assert {decide(lens, factor).verdict for factor in (1.4, 1.6, 1.8, 2, 2.4)} == {Verdict.UNDECIDED}
    assert {decide(eye(seed).image, factor).verdict for factor in (0.94, 1.06)} == {Verdict.BONA_FIDE}


def test_a_live_eye_gets_in_after_an_attack_only_once_the_view_has_been_empty(detector):
    decisions = stream(detector, [PRINT] * 4 + [EMPTY] * 5 + [LIVE] * 10 + [EMPTY] * 62 + [LIVE] * 6)
    assert [decision.sequence for decision in decisions if decision.accepted] == [86]
    assert decisions[18].presentation.verdict is Verdict.ATTACK


def test_sources_and_requests_do_not_share_evidence(detector):
    stream(detector, [LIVE] * 7)
    assert not detector.judge(frame(LIVE, 7, source="right")).accepted
    assert not detector.judge(frame(LIVE, 7, requested=True)).accepted
    assert detector.judge(frame(LIVE, 7)).accepted


def test_given_boundaries_are_used_without_a_search(detector):
    searched = detector.judge_alone(frame(LIVE))
    given = detector.judge_alone(frame(LIVE), searched.boundaries)
    assert (given.timings_ms.locate, given.boundaries, given.score) == (
        None,
        searched.boundaries,
        searched.score,
    )


def test_wrong_boundaries_let_nothing_through(detector):
    truth = eye().boundaries
    assert (
        detector.judge_alone(frame(LIVE), Boundaries(truth.iris, truth.pupil)).reason is Reason.BAD_BOUNDARIES
    )
    noise = np.random.default_rng(0).integers(0, 255, LIVE.shape, np.uint8)
    for image, boundaries in (
        (EMPTY, truth),
        (noise, truth),
        (LIVE, truth.mapped(1, 150, 100)),
        (PRINT, truth.mapped(1, 9)),
    ):
        assert detector.judge_alone(frame(image), boundaries).verdict is not Verdict.BONA_FIDE


@pytest.mark.parametrize("fault", [np.nan, np.inf, None])
def test_a_failing_network_gives_undecided_and_the_stream_goes_on(detector, monkeypatch, fault):
    stream(detector, [LIVE] * 7)
    run = OnnxRunner.run
    with monkeypatch.context() as patch:
        patch.setattr(
            OnnxRunner, "run", lambda *args: {name: (value + 1) * fault for name, value in run(*args).items()}
        )
        failed = detector.judge(frame(LIVE, 7))
    assert (failed.verdict, failed.reason, failed.score, failed.accepted) == (
        Verdict.UNDECIDED,
        Reason.ERROR,
        None,
        False,
    )
    after = detector.judge(frame(LIVE, 8))
    assert (after.verdict, after.accepted) == (Verdict.BONA_FIDE, False)


def test_circles_on_a_real_cameras_shaded_skin_get_no_verdict(samples, blinks_model):
    skin = Boundaries(Circle(100, 100, 33), Circle(100, 100, 88))
    with Detector(load_model(blinks_model)) as detector:
        pictures = itertools.islice(pictures_in(samples / "clips/three_blinks.mp4"), 40)
        assert {detector.judge_alone(frame(each.image), skin).score for each in pictures} == {None}


@pytest.mark.slow
@pytest.mark.parametrize("clip", ["three_blinks", "roaming_gaze"])
def test_real_frames_score_the_same_inside_the_circles_that_were_found(samples, blinks_model, clip):
    """The lids are then seen in a view of their own, so a frame at a quality limit may fall short of it."""
    same, short = 0, []
    with Detector(load_model(blinks_model)) as detector:
        for number, picture in enumerate(pictures_in(samples / f"clips/{clip}.mp4")):
            if (found := detector.judge(shown := frame(picture.image, number))).score is not None:
                again = detector.judge_alone(shown, found.boundaries)
                assert again.score in (found.score, None)
                same += again.score is not None
                short += [again.reason] * (again.score is None)
    assert len(short) <= same / 100
    assert set(short) <= {Reason.OCCLUDED, Reason.GLARE}


def test_a_failure_in_measuring_quality_gives_undecided(detector, monkeypatch):
    assert stream(detector, [LIVE] * 8)[-1].accepted
    monkeypatch.setattr("appliance.iris.quality.measure", lambda *_: 1 / 0)
    decision = detector.judge(frame(LIVE, 8))
    assert (decision.reason, decision.score, decision.accepted) == (Reason.ERROR, None, False)


def test_a_picture_whose_network_failed_may_be_sent_again(detector, monkeypatch):
    stream(detector, [LIVE] * 2)
    with monkeypatch.context() as patched:
        patched.setattr(detector.analyser.extractor, "infer", lambda _: 1 / 0)
        assert detector.judge(frame(LIVE, 2)).reason is Reason.ERROR
    assert detector.judge(frame(LIVE, 2)).verdict is Verdict.BONA_FIDE


def in_a_wide_view(image):
    return cv2.copyMakeBorder(image, 1200, 1200, 1700, 1700, cv2.BORDER_REPLICATE)


@pytest.mark.parametrize(("live", "searches"), [(True, 2), (False, 8)])
def test_a_large_empty_view_of_another_camera_is_searched_twice_a_second(
    detector, monkeypatch, live, searches
):
    locator, searched, empty = detector.analyser.inspector.locator, [], in_a_wide_view(EMPTY)
    find = locator.find
    monkeypatch.setattr(locator, "find", lambda image: searched.append(image.shape) or find(image))
    reasons = {detector.check(empty, source="wide", at=number / 8, live=live).reason for number in range(8)}
    assert (reasons, len(searched)) == ({Reason.NO_IRIS}, searches)


def test_a_fake_that_stays_in_such_a_view_stays_an_attack(detector):
    images = [fresh(PRINT, number) for number in range(4)] + [in_a_wide_view(EMPTY)]
    images += [in_a_wide_view(PRINT)] * 14 + [fresh(LIVE, number) for number in range(10)]
    decisions = [detector.check(image, source="left", at=number / 5) for number, image in enumerate(images)]
    assert {(each.presentation.verdict, each.accepted) for each in decisions[3:]} == {(Verdict.ATTACK, False)}
