from dataclasses import replace

import pytest
from msgspec import structs

from appliance import Lockout, Reason
from appliance.model.life_spec import LifeSpec
from appliance.model.manifest import PresentationRule
from appliance.wire.events import Cause, advice_for
from tests.decision.scripts import ATTACK, FPS, GONE, VISIT
from tools.scripted_door import ScriptedDoor


def outcomes(door):
    door.door.end_presentations()
    return [(each.outcome, each.cause) for each in door.ended]


@pytest.mark.parametrize(
    ("script", "outcome", "cause"),
    [
        ("b" * 40, "no_life", "no_stretch"),
        ("b" * 30 + "ffo" + "b" * 10, "no_life", "no_stretch"),
        ("br" * 30, "no_life", "no_stretch"),
        ("bbbbab" * 3 + "bbab", "no_life", "no_stretch"),
        ("b" * 12 + "aaaa" + "b" * 9, "attack", "texture"),
        ("f" * 30 + "o" * 5 + "b" * 12, "poor_quality", "too_far"),
        ("bbbbo" * 8, "poor_quality", "occluded"),
        ("bbb", "poor_quality", "too_few_frames"),
        ("bbb" + "." * 10 + "s" * 9, "poor_quality", "too_few_frames"),
        ("bbbb" + "r" * 30, "fault", "repeated"),
        ("b" * 10 + "r" * 100, "fault", "repeated"),
        ("be" * 20, "fault", "error"),
        ("b " * 20, "fault", "dropped_frames"),
        ("b" * 10 + "s" * 20, "fault", "dropped_frames"),
    ],
)
def test_each_refusal_has_its_outcome_and_cause(script, outcome, cause):
    door = ScriptedDoor(PresentationRule(), cues=(LifeSpec(),))
    door.show("..." + script + GONE)
    assert outcomes(door) == [(outcome, cause)]


def test_an_accepted_presentation_has_its_wait_and_its_dropped_frames():
    door = ScriptedDoor()
    door.show("...." + "ff" + "b bbs" + "b" * 8 + GONE)
    (ended,) = door.ended
    assert (ended.outcome, ended.cause, ended.wait, ended.dropped, ended.accepted) == (
        "accepted",
        None,
        1.2,
        2,
        3,
    )


def test_an_eye_at_a_locked_door_and_one_beside_a_print_say_so():
    door = ScriptedDoor(lockout=Lockout(attacks=1))
    door.show_all({"left": ATTACK + "." * len(VISIT), "right": "bbbb" + GONE + VISIT}, group="door")
    assert outcomes(door) == [
        ("attack", "texture"),
        ("attack", "other_attack"),
        ("locked", "repeated_attacks"),
    ]


def test_another_camera_is_the_doors_fault_even_if_the_picture_is_poor():
    door = ScriptedDoor()
    door.show("f" * 20, camera="other")
    assert outcomes(door) == [("poor_quality", "too_far")]
    door.door.use(replace(door.model, fitted_on=structs.replace(door.model.fitted_on, cameras=("ours",))))
    door.show("f" * 20, camera="other")
    assert outcomes(door)[1:] == [("fault", "camera_changed")]


def test_a_silent_cameras_presentation_ends_once_and_its_attack_stays():
    door = ScriptedDoor()
    door.show("aaaa")
    for seconds in range(30):
        door.door.idle(door.now + seconds)
    door.show(" " * 30 * FPS + VISIT)
    assert outcomes(door) == [("attack", "texture"), ("attack", "other_attack")]


def test_every_cause_has_advice():
    assert all(advice_for(each.value) for each in (*Cause, *Reason))
