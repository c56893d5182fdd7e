"""Real eyes, under a model that has seen none of their cameras."""

from collections import defaultdict

import pytest

from appliance import Detector
from appliance.datasets.lists import read_entries
from appliance.learning.commissioning.data import Subject
from appliance.learning.commissioning.fit import commission
from appliance.model.folder import load_model
from appliance.sources.images import read_image
from appliance.sources.opening import pictures_in
from tools.measure_real_eyes import cut_prints, stills

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def stills_model(samples):
    people = defaultdict(list)
    for entry in read_entries(samples / "stills/index.csv"):
        if not entry.attack:
            people[entry.subject].append(read_image(entry.path))
    return commission([Subject(*each) for each in people.items()], load_model(), allow_thin=True)[0]


def played(model, path):
    """The verdicts of the frames that got a score, and the outcomes of the presentations."""
    events = []
    with Detector(model, on_event=events.append) as detector:
        decisions = [
            detector.check(each.image, source="clip", at=each.time, live=False) for each in pictures_in(path)
        ]
    verdicts = [each.verdict for each in decisions if each.score is not None]
    return verdicts, [each.outcome for each in events if hasattr(each, "outcome")]


@pytest.mark.parametrize(
    "name", ["close_up", "light_reflex", "roaming_gaze", "three_blinks", "three_reflexes"]
)
def test_no_real_clip_is_taken_for_an_attack(samples, stills_model, name):
    verdicts, outcomes = played(stills_model, *samples.glob(f"clips/{name}.*"))
    assert outcomes
    assert "attack" not in outcomes
    assert verdicts.count("attack") < 0.02 * len(verdicts)


@pytest.mark.parametrize("name", ["blink_denoised.avi", "narrow_bands.avi"])
def test_a_cameras_fault_is_not_taken_for_an_attack(samples, stills_model, name):
    verdicts, outcomes = played(stills_model, samples / "cases" / name)
    assert verdicts
    assert "attack" not in outcomes


def test_real_prints_with_a_hole_or_over_one_side_are_stopped_and_so_are_most_disguises(
    samples, stills_model
):
    pictures = stills(samples, stills_model, attack=True) | cut_prints(samples, stills_model)
    with Detector(stills_model) as detector:
        passed = [kind for (kind, _), each in pictures.items() if detector.check(each).verdict == "bona_fide"]
    assert set(passed) <= {"disguised, blur 1.5", "disguised, blur 2.5"}
    assert len(passed) == len(set(passed))  # at most one of the 18 for each blur
