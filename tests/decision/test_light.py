import re
from itertools import groupby, pairwise
from random import Random

import pytest

from appliance import Lockout
from appliance.decision.light import LEAST_PERIOD, LONGEST_BLINK, LONGEST_PULSE, MOST_PULSES
from appliance.model.challenge_spec import LightChallengeSpec
from appliance.model.life_spec import LifeSpec
from appliance.model.manifest import PresentationRule
from appliance.service.light_follower import SafeLight
from appliance.wire.decision import Decision, Verdict
from tests.decision.scripts import FPS, GONE
from tools.scripted_door import ScriptedDoor


def waiting_door(*cues, **options):
    """Its frames never show life."""
    return ScriptedDoor(PresentationRule(), cues=(LifeSpec(), *cues), **options)


def lit(decisions):
    return "".join("*" if each.light else "-" for each in decisions)


def assert_safe(states, step):
    """`states` are (time, is_on), at most `step` seconds apart."""
    runs = [[time for time, _ in run] for is_on, run in groupby(states, lambda state: state[1]) if is_on]
    assert len(runs) > 10
    assert min(later[0] - earlier[0] for earlier, later in pairwise(runs)) >= LEAST_PERIOD - 1e-6
    assert max(run[-1] - run[0] for run in runs) <= LONGEST_PULSE + step


def test_a_waiting_eye_gets_a_pulse_at_once_and_then_a_limited_number():
    shown = lit(waiting_door().show("..ff" + "b" * 60 * FPS))
    assert shown.startswith("----" + "*" * 12)
    assert shown.count("-*") == MOST_PULSES


def test_the_light_is_the_same_whatever_the_score():
    assert lit(waiting_door().show("a" * 100)) == lit(waiting_door().show("b" * 100))


def test_it_is_the_groups_and_is_off_for_an_empty_view_a_lock_and_a_model_without_the_life_cue():
    shown = waiting_door().show_all({"left": "bbb.", "right": "...."}, group="door")
    assert (lit(shown["left"]), lit(shown["right"])) == ("***-", "***-")
    assert lit(waiting_door(lockout=Lockout(attacks=1)).show("aaaa" + GONE + "b" * 30)).count("*") == 2
    assert "*" not in lit(ScriptedDoor().show("bbo" * 10))


def test_an_installer_gets_one_pulse():
    door = waiting_door()
    door.show("..")
    door.door.try_light(door.now)
    assert re.fullmatch(r"\*{9,10}-+", lit(door.show("." * 50)))  # a second of it


def test_a_live_frame_cannot_say_what_the_light_did():
    assert [waiting_door().show(".", light=True, live=live)[0].light for live in (True, False)] == [
        False,
        True,
    ]


@pytest.mark.parametrize("hiding", ["o", "."])
def test_a_video_cannot_choose_the_moment_of_a_pulse_by_hiding_its_eye(hiding):
    door = waiting_door(LightChallengeSpec(), fps=30)
    shown = lit(door.show((("bbbb" + hiding * 8) * 40 + "." * 70) * 4))
    starts = [match.end() - 1 for match in re.finditer(r"-\*", shown)]
    hidden = [start for start in starts if start % 550 % 12 >= 4]
    assert len(starts) == 4 * MOST_PULSES
    assert len(hidden) >= len(starts) / 3  # two frames in three are hidden


@pytest.mark.parametrize("cues", [(), (LightChallengeSpec(pulse=60, jitter=0),)])
def test_the_limits_hold_under_any_frames_and_faults(cues):
    rng, door, states, pulses = Random(1), waiting_door(*cues, lockout=Lockout(attacks=0)), [], 0
    empty_for = 0
    for _ in range(250):
        letters = {source: rng.choice("bbbba.....fres") for source in ("left", "right")}
        if rng.random() < 0.1:
            door.door.use(door.model)
        for _ in range(rng.choice([1, 2, 5, 25])):
            door.sequence += 1
            reasons = set()
            for source, letter in letters.items():
                stray = (
                    {"stream_time": rng.uniform(1e4, 1e9)}
                    if door.sequence > 5 and rng.random() < 0.02
                    else {}
                )
                decision = door.step(letter, source, group="door", **stray)
                reasons.add(decision.reason)
                pulses += decision.light and not (states and states[-1][1])
                states.append((door.now, decision.light))
            if not any(
                view.presentation for group in door.door._groups.values() for view in group.views.values()
            ):
                pulses = 0
            assert pulses <= MOST_PULSES
            empty_for = (empty_for + 1 / FPS) * (reasons == {"no_iris"})
            assert not (decision.light and empty_for > (LONGEST_BLINK + 1 / FPS if cues else 0))
    assert_safe(states, 1 / FPS)


def test_a_lamp_holds_the_limits_whatever_the_worker_says():
    rng, light, states, now = Random(2), SafeLight(), [], 0.0
    for _ in range(300):
        wanted, is_silent = rng.random() < 0.6, rng.random() < 0.2
        for number in range(rng.choice([1, 3, 30, 200])):
            now += 0.02
            if not is_silent:
                light.hear(
                    Decision(
                        source="a", sequence=0, verdict=Verdict.UNDECIDED, model="", light=wanted, sent_at=now
                    )
                )
            states.append((now, light.step(now)))
            assert not (states[-1][1] and (number > 20 if is_silent else not wanted))
    assert_safe(states, 0.02)
