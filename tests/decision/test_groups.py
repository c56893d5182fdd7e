import pytest

from appliance import IrispadError, Lockout, Verdict
from tests.decision.scripts import ATTACK, FPS, GONE, VISIT, both_routes, got_in
from tools.scripted_door import ScriptedDoor


@pytest.fixture
def door():
    return ScriptedDoor()


@both_routes
def test_an_eye_is_refused_while_its_partner_shows_a_print(door, requested):
    scripts = {"left": "a" * 5 + "." * 60, "right": "b" * 65}
    shown = door.show_all(scripts, group="door", requested=requested)
    assert (got_in(shown["right"]), shown["right"][-1].presentation.verdict) == (False, Verdict.ATTACK)
    assert {each.verdict for each in shown["right"]} == {Verdict.BONA_FIDE}
    after = door.show_all(dict.fromkeys(scripts, GONE + VISIT), group="door", requested=requested)
    assert (got_in(after["left"]), got_in(after["right"])) == (True, True)


def test_sources_of_no_group_share_nothing(door):
    assert got_in(door.show_all({"left": "a" * 15, "right": "b" * 15})["right"])


def test_a_view_that_has_gone_for_good_keeps_its_attack_to_itself(door):
    door.show("aaaa", group="door")
    assert got_in(door.show("." * 11 * FPS + VISIT, "right", group="door"))
    assert not got_in(door.show("b" * 30, group="door"))


@pytest.mark.parametrize("others", ["b", "aaa"])
def test_no_number_of_other_sources_pushes_an_attack_out(door, others):
    door.show("aaaa")
    for number in range(300):
        door.show(others, str(number))
    assert not got_in(door.show("b" * 30))
    assert got_in(door.show(GONE + VISIT))


def test_a_source_keeps_its_attack_when_it_names_another_group(door):
    door.show("aaaa", group="door")
    assert not got_in(door.show("b" * 30))


def ask(door, script, age=0.0):
    """As the worker does, it lets time pass between the requests."""
    decisions = []
    for letter in script:
        sent_at = door.now + 1 / FPS - age
        decisions += door.show(letter, requested=True, sent_at=sent_at, stream_time=sent_at)
        door.door.idle(door.now)
    return decisions


@pytest.mark.parametrize("waiting", ["", "a", "s"])
def test_downtime_does_not_count_towards_ending_an_attack(door, waiting):
    ask(door, "aaaa")
    door.sequence += 3 * FPS
    door.door.was_down(3, door.now)
    ask(door, waiting, age=3)
    assert not got_in(ask(door, "b" * 30))
    assert got_in(ask(door, " " * 21 + VISIT))


@pytest.mark.parametrize("age", [0.3, 100])
def test_frames_that_are_old_when_they_are_sent_keep_their_own_time(door, age):
    assert not got_in(ask(door, "aaaa" + "b" * 30, age=age))
    assert got_in(ask(door, GONE + VISIT, age=age))


@both_routes
def test_five_attacks_lock_for_thirty_seconds_and_then_for_longer(door, requested):
    assert got_in(door.show(ATTACK * 4 + VISIT, requested=requested))
    for attacks, seconds in ((1, 30), (5, 60), (5, 120)):
        shown = door.show(ATTACK * attacks + "b" * seconds * FPS + GONE, requested=requested)
        locked = [each for each in shown if each.locked_for]
        assert (locked[0].locked_for, round(len(locked) / FPS)) == (seconds, seconds)
        assert (got_in(locked), got_in(shown)) == (False, True)
        assert {each.prompt.code for each in locked} == {"wait"}


def test_both_eyes_of_one_attack_are_one_try_and_the_lock_is_the_groups(door):
    shown = door.show_all(dict.fromkeys(["left", "right"], ATTACK * 4), group="door")
    assert not shown["right"][-1].locked_for
    door.show_all({"left": ATTACK, "right": "." * len(ATTACK)}, group="door")
    assert not got_in(door.show(VISIT, "right", group="door"))
    assert (door.door.unlock("left", door.now), door.door.unlock("door", door.now)) == ([], ["door"])
    assert got_in(door.show(VISIT, "right", group="door"))


def test_attacks_that_are_far_apart_lock_nothing_and_a_quiet_hour_starts_afresh(door):
    assert not any(each.locked_for for each in door.show((ATTACK + " " * 30 * FPS) * 8))
    shown = door.show((" " * 3700 * FPS + ATTACK * 5) * 2)
    assert max(each.locked_for or 0 for each in shown) == 30


def test_the_numbers_are_settings():
    assert ScriptedDoor(lockout=Lockout(attacks=1, seconds=5)).show("aaa")[-1].locked_for == 5
    assert got_in(ScriptedDoor(lockout=Lockout(attacks=0)).show(ATTACK * 9 + VISIT))


@pytest.mark.parametrize(
    "wrong", [{"seconds": -5}, {"within": 0}, {"longest": float("nan")}, {"attacks": 2.5}, {"seconds": "30"}]
)
def test_a_lockout_that_could_never_lock_is_refused(wrong):
    with pytest.raises(IrispadError, match=next(iter(wrong))):
        Lockout(**wrong)


def test_unlocking_a_door_that_is_not_locked_forgets_no_attack(door):
    door.show(ATTACK * 4)
    assert (door.door.unlock("left", door.now), bool(door.show(ATTACK)[-1].locked_for)) == ([], True)


def test_a_lock_that_has_run_out_is_not_lifted(door):
    door.show(ATTACK * 5)
    assert door.door.unlock(None, door.now + 40) == []
