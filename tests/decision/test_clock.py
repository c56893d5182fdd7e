import pytest

from appliance import Lockout, Reason
from appliance.model.life_spec import LifeSpec
from appliance.model.manifest import PresentationRule
from appliance.wire.events import LockBegan
from tests.decision.scripts import ATTACK, FPS, GONE, VISIT, both_routes, got_in
from tools.scripted_door import ScriptedDoor


@both_routes
@pytest.mark.parametrize("live", [True, False])
@pytest.mark.parametrize("stray", [0, 3600, 1.8e9])
def test_a_frame_with_a_stray_time_is_refused_and_changes_nothing(requested, live, stray):
    kind = {"requested": requested, "live": live}
    troubled, calm = ScriptedDoor(), ScriptedDoor()
    for script in ("bbbb", "bbbb" + GONE + ATTACK * 4 + "aaaa", "bb" + GONE, VISIT):
        assert troubled.show(script, **kind) == calm.show(script, **kind)
        refused = troubled.step("b", stream_time=stray, **kind)
        assert (refused.reason, refused.accepted, "time" in refused.detail) == (Reason.STALE, False, True)
    assert refused.locked_for > 20
    assert troubled.door.events == calm.door.events


@both_routes
@pytest.mark.parametrize("step", [-500, 3600])
def test_a_live_clock_that_is_set_for_good_lifts_no_lock_and_shuts_nobody_out(requested, step):
    door = ScriptedDoor()
    left = door.show(ATTACK * 5, requested=requested)[-1].locked_for

    def show(script):
        for letter in script:
            door.sequence += 1
            yield door.step(letter, stream_time=door.now + step, requested=requested)

    assert list(show("bbb"))[-1].locked_for >= left - 2.5
    assert got_in(show("." * 30 * FPS + VISIT))


def test_a_file_may_skip_any_time_if_its_next_frame_agrees():
    door = ScriptedDoor()
    door.show(ATTACK * 5, live=False, sent_at=0)
    assert got_in(door.show(" " * 400 * FPS + VISIT, live=False, sent_at=0))


def test_requests_that_come_faster_than_they_were_taken_still_end_their_presentations():
    door = ScriptedDoor()
    assert door.show(("aaaa" + " " * 3 * FPS) * 5, requested=True, sent_at=0)[-1].locked_for


@both_routes
@pytest.mark.parametrize("ahead_from", [0, 10])
@pytest.mark.parametrize("ahead", ["left", "right"])
def test_one_eyes_clock_being_ahead_parts_neither_eye_from_the_other(requested, ahead, ahead_from):
    door, shown = ScriptedDoor(lockout=Lockout(attacks=2)), []
    for door.sequence in range(80):
        for source, letter in (("left", "a"), ("right", "b")):
            at = door.now + 2.5 * (source == ahead and door.sequence >= ahead_from)
            shown.append(door.step(letter, source, group="door", stream_time=at, requested=requested))
    assert not got_in(shown)
    assert (door.ended, any(isinstance(each, LockBegan) for each in door.door.events)) == ([], False)


def test_a_clock_that_stands_still_keeps_neither_the_light_on_nor_the_door_locked():
    door = ScriptedDoor(PresentationRule(), Lockout(attacks=1, seconds=2), (LifeSpec(),))
    assert "*" * 16 not in "".join("-*"[each.light] for each in door.show("b" * 50, stream_time=7))
    assert door.show("aaaaaa", stream_time=7)[-1].locked_for
    assert not door.show("." * 40, stream_time=7)[-1].locked_for


def test_a_clock_in_milliseconds_is_the_doors_fault():
    door = ScriptedDoor()
    assert not got_in([door.step("b", stream_time=100 * door.sequence) for door.sequence in range(30)])
    door.door.end_presentations()
    assert [(each.outcome, each.dropped) for each in door.ended] == [("fault", 28)]


def test_a_new_run_lifts_no_lock():
    door = ScriptedDoor()
    door.show(ATTACK * 5)
    assert not got_in(
        door.step(letter, run="b", stream_time=9000 + n / FPS) for n, letter in enumerate(VISIT)
    )


def test_a_lock_that_has_ended_in_silence_does_not_come_back():
    door = ScriptedDoor()
    door.show(ATTACK * 5)
    door.door.idle(door.now + 40)
    assert got_in(door.show(VISIT))


@pytest.mark.parametrize(("host_time", "left"), [(10 + 5, 25), (10 + 50, None), (4, 26)])
def test_a_saved_lock_runs_on_for_the_time_that_has_surely_passed(host_time, left):
    before, after = ScriptedDoor(lockout=Lockout(attacks=1)), ScriptedDoor()
    before.show(" " * 97 + "aaa")
    after.door.restore(before.door.save(10), host_time)
    assert [each.seconds_left for each in after.door.locks(host_time)] == [left] * bool(left)
