import cv2
import numpy as np
import pytest

from appliance.core.progress import silent
from appliance.datasets.lists import Entry
from appliance.datasets.samples import survey
from appliance.detector import Detector
from appliance.learning.commissioning.subjects import read_subjects
from appliance.model.model import LocatorModel
from appliance.sources.opening import pictures_in
from appliance.wire.decision import Reason, Verdict
from tests.decision.test_life import accepted, door, first, picture, visit
from tests.service.rig import LIVE, PRINT
from tests.support import eye, frame, write_video
from tools import measure_life


def flashed(images, lit=(True, False), daylight=0.05):
    return [
        image if lit[number % len(lit)] else (daylight * image).astype(np.uint8)
        for number, image in enumerate(images)
    ]


@pytest.mark.parametrize(("lit", "daylight"), [((True, False), 0), ((False, True, True, False), 0.3)])
def test_a_living_eye_is_accepted_in_its_lit_frames(lit, daylight):
    last = door(flashed(visit(), lit, daylight))[-len(lit) :]
    assert [(each.accepted, each.reason) for each in last] == [
        (on, None if on else Reason.UNLIT) for on in lit
    ]


def test_a_picture_that_is_swapped_in_behind_a_dark_frame_inherits_nothing():
    iris, other = eye(0).close_up().boundaries.iris, eye(1).close_up().boundaries.iris
    scale = iris.r / other.r  # in the eye's very place, so that only the texture tells them apart
    matrix = np.array([[scale, 0, iris.x - scale * other.x], [0, scale, iris.y - scale * other.y]])
    size = visit()[0].shape[::-1]
    swapped = [cv2.warpAffine(image, matrix, size, borderValue=128) for image in first(30, picture(1))]
    decisions = door(flashed([*visit(), *swapped]))
    assert (decisions[58].accepted, decisions[59].reason) == (True, Reason.UNLIT)
    assert {(each.verdict, each.accepted) for each in decisions[60::2]} == {(Verdict.BONA_FIDE, False)}


def test_an_attack_is_noticed_between_dark_frames_and_lasts_through_them(door_model_dir):
    with Detector(door_model_dir) as detector:
        images = flashed([PRINT] * 8 + [LIVE] * 8, (True, False, False))
        decisions = [detector.judge(frame(image, number)) for number, image in enumerate(images)]
    assert {each.presentation.verdict for each in decisions[6:]} == {Verdict.ATTACK}


def test_darkness_that_lasts_is_no_unlit_frame():
    decisions = door(flashed(visit()[:20], [True] + [False] * 19))
    assert [each.reason is Reason.UNLIT for each in (decisions[1], decisions[-1])] == [True, False]


def test_without_the_life_cue_a_dark_frame_clears_trust(model):
    with Detector(model) as detector:
        images = flashed([LIVE] * 10, [True] * 8 + [False, True])
        decisions = [detector.judge(frame(image, number)) for number, image in enumerate(images)]
    assert accepted(decisions[7:]) == [True, False, False]


def test_fitting_takes_the_lit_frames_though_it_takes_every_other_one(tmp_path, monkeypatch):
    monkeypatch.setattr("appliance.learning.commissioning.subjects._MOST_FRAMES_A_FILE", 8)
    monkeypatch.setattr("appliance.datasets.samples.MOST_FRAMES_A_FILE", 4)
    images = flashed([image[:200, :200] for image in visit()[:12]], [True] * 2 + [False, True] * 5)
    clip = write_video(tmp_path / "ann.mkv", images)
    (ann,) = read_subjects([clip], print)
    assert np.array_equal(list(ann.samples()), [images[number] for number in (0, 3, 7, 11)])
    samples = survey([Entry(clip)], LocatorModel(), print, silent)
    assert [each.found.index for each in samples] == [0, 3, 7, 11]


def test_a_real_eye_under_a_flashing_lamp_is_accepted(samples):
    film = [(each.time, each.image) for each in pictures_in(samples / "cases/lit_and_dark.mp4")]
    assert any(decision.accepted for _, decision in measure_life.decisions(film))
