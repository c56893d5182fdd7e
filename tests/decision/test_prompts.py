from itertools import groupby, pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from appliance import Reason
from appliance.decision.prompts import prompt_for
from appliance.model.manifest import PresentationRule
from tests.decision.scripts import FPS, GONE
from tools.scripted_door import ScriptedDoor


def code(prompt):
    return prompt and prompt.code


def told(decisions):
    return [each for each, _ in groupby(code(each.prompt) for each in decisions)]


def test_a_person_is_guided_in():
    shown = ScriptedDoor().show("." * 20 + "f" * 20 + "o" * 20 + "b" * 20)
    assert told(shown)[:3] == ["look_at_camera", "come_closer", "open_eye"]
    assert shown[-1].prompt is None


def test_a_blink_changes_nothing():
    assert told(ScriptedDoor().show("f" * 20 + ".." + "f" * 20)) == ["come_closer"]


def refused(script):
    """At a door that waits for a life which never comes."""
    return ScriptedDoor(PresentationRule()).show(script)


@pytest.mark.parametrize("fake", ["a", "ab", "bbbbbbba"])
def test_everyone_who_is_refused_sees_the_same_prompts_at_the_same_times(fake):
    def prompts(letters):
        return [each.prompt for each in refused((letters * 200)[:110] + GONE + (letters * 200)[:170] + GONE)]

    assert prompts(fake) == prompts("b")


def test_one_who_has_stepped_away_in_vain_is_told_to_ask_for_help():
    codes = told(refused(("b" * 12 * FPS + "." * 3 * FPS) * 2))
    assert [each for each in codes if each in ("step_away", "ask_for_help")] == ["step_away", "ask_for_help"]


def test_one_who_waits_is_told_what_helps_and_then_to_ask():
    shown = refused("." * 5 + "bbbbo" * 4 * FPS)
    steps = ["close_eyes", "look_near_then_far", "close_eyes", "step_away", "ask_for_help"]
    assert told(shown) == ["look_at_camera", *steps]
    assert shown[5 + FPS].prompt.code == "close_eyes"


@pytest.mark.parametrize("shut", [5, 15, 25])
def test_closing_the_eyes_as_told_does_not_restart_the_prompts(shut):
    obeying = refused("b" * 15 + "o" + "." * shut + "o" + "b" * (60 - shut))
    assert [each.prompt for each in obeying] == [each.prompt for each in refused("b" * 77)]


def test_the_next_visitor_starts_from_the_first_prompt():
    visit = ["hold_still", "close_eyes"]
    assert told(refused("b" * 15 + "." * 60 + "b" * 12)) == [*visit, "look_at_camera", *visit]


def test_one_who_was_told_to_step_away_is_told_so_until_that_has_ended_an_attack():
    door = ScriptedDoor()
    door.show("a" * 105)
    shown = door.show("." * 30)
    assert {each.prompt.code for each in shown if each.presentation} == {"step_away"}
    assert shown[-1].prompt.code == "look_at_camera"


def test_one_who_was_accepted_is_not_told_to_hold_still_again():
    shown = ScriptedDoor().show("b" * 10 + ("o.o" + "b" * 12) * 5)
    assert set(told(shown[5:])) == {None, "thank_you"}


def test_both_eyes_get_one_prompt_which_follows_the_better_view():
    shown = ScriptedDoor().show_all({"left": "f" * 30, "right": "." * 30}, group="door")
    assert told(shown["left"]) == told(shown["right"]) == ["come_closer"]


def test_the_operators_troubles_are_not_the_persons():
    assert {
        prompt_for(each).code for each in (Reason.NOT_COMMISSIONED, Reason.CAMERA_CHANGED, Reason.ERROR)
    } == {"ask_for_help"}


def test_every_refusal_has_a_prompt_that_can_be_read():
    door = ScriptedDoor()

    @settings(max_examples=40)
    @given(st.lists(st.tuples(st.sampled_from("bfo."), st.integers(1, 12)), max_size=20))
    def check(scenes):
        shown = door.show("".join(letter * frames for letter, frames in scenes), str(door.sequence))
        assert [each.prompt is None for each in shown] == [each.accepted for each in shown]
        runs = [(prompt, len(list(run))) for prompt, run in groupby(each.prompt for each in shown)]
        for (prompt, frames), (after, _) in pairwise(runs):
            assert (
                frames >= 1.4 * FPS
                or {code(prompt), code(after)} & {None, "thank_you"}
                or code(after) == "close_eyes"
            )

    check()
