"""The door under any order of frames, clock faults, downtime and restarts."""

import pickle
from collections import Counter
from random import Random

import msgspec
import pytest

from appliance import IrispadError, Lockout
from appliance.core.limits import MAX_REMEMBERED
from appliance.decision.door import Door
from appliance.decision.saved import SavedDoor
from appliance.wire.events import AttackBegan, LockBegan, LockEnded, PresentationBegan, PresentationEnded
from tests.decision.scripts import FPS, GONE, VISIT, got_in
from tools.scripted_door import ScriptedDoor

LOCKOUT = Lockout(attacks=2, seconds=8)
SOURCES = [
    {"source": source, "group": group, "requested": requested}
    for source, group in (("left", "door"), ("right", "door"), ("gate", None))
    for requested in (False, True)
]


def key(message):
    return message.source, message.requested


def group_of(message):
    return getattr(message, "group", None) or message.source, message.requested


class Day:
    """Plays random scenes, and checks each decision against what the events and the host's clock say."""

    def __init__(self, seed):
        self.rng, self.script = Random(seed), ScriptedDoor(lockout=LOCKOUT)
        self.offsets = Counter()
        self.open, self.attacks, self.locks = {}, set(), {}
        self.caught_at = {}  # when each source last showed an eye that was part of an attack
        self.seen = Counter()

    def scene(self):
        rng, script = self.rng, self.script
        what = rng.choices(["frames", "idle", "down", "stop", "kill", "offset"], [20, 3, 1, 1, 1, 1])[0]
        if what == "frames":
            letters = [(source, rng.choice("bbbbaa..fos")) for source in rng.sample(SOURCES, 3)]
            for _ in range(rng.choice([1, 4, 12, 25])):
                script.sequence += 1
                for source, letter in letters:
                    self.frame(letter, source)
        elif what == "offset":  # a new capture has a new clock
            self.offsets[rng.choice(SOURCES)["source"]] = rng.uniform(1, 1e4)
        else:
            seconds = rng.choice([1, 3, 12])
            script.sequence += seconds * FPS
            if what == "down":
                script.door.was_down(seconds, script.now)
            if what in ("stop", "kill"):
                self.restart(orderly=what == "stop")
            script.door.idle(script.now)
        self.hear()

    def frame(self, letter, source):
        script, offset = self.script, self.offsets[source["source"]]
        if self.rng.random() < 0.03:
            stray = script.step(letter, stream_time=self.rng.uniform(2e4, 1e9), run=str(offset), **source)
            assert not stray.accepted
            self.hear()
        decision = script.step(letter, stream_time=script.now + offset, run=str(offset), **source)
        self.hear()
        if decision.iris and key(decision) in self.attacks:
            self.caught_at[key(decision)] = script.now, group_of(decision)
        if decision.accepted:
            self.seen["accepted"] += 1
            assert (letter, key(decision) in self.attacks, group_of(decision) in self.locks) == (
                "b",
                False,
                False,
            )
            assert all(
                script.now - at >= 2 for at, group in self.caught_at.values() if group == group_of(decision)
            )

    def restart(self, orderly):
        script = self.script
        if orderly:
            script.door.end_presentations()
            self.hear()
        # A killed worker still reports the attacks that were in progress.
        self.open = {name: number for name, number in self.open.items() if orderly or name in self.attacks}
        saved = msgspec.json.encode(script.door.save(script.now))
        script.door = Door(script.model, LOCKOUT, Random(0))
        script.door.restore(msgspec.json.decode(saved, type=SavedDoor), script.now)
        self.hear()
        assert not self.open

    def hear(self):
        for event in self.script.door.events:
            self.seen[type(event)] += 1
            match event:
                case PresentationBegan():
                    assert key(event) not in self.open
                    self.open[key(event)] = event.presentation
                case AttackBegan():
                    self.attacks.add(key(event))
                case PresentationEnded():
                    assert self.open.pop(key(event)) == event.presentation
                    assert (event.outcome == "attack") == (key(event) in self.attacks)
                    self.attacks.discard(key(event))
                case LockBegan():
                    assert group_of(event) not in self.locks
                    self.locks[group_of(event)] = self.script.now + event.seconds_left
                case LockEnded():
                    # A stray first frame of a run costs one clock step, which counts for at most 2 s.
                    assert self.script.now >= self.locks.pop(group_of(event)) - 2.1
        self.script.door.events.clear()


@pytest.mark.parametrize("seed", range(8))
def test_nobody_gets_in_during_an_attack_or_a_lock_and_each_presentation_ends_once(seed):
    day = Day(seed)
    for _ in range(300):
        day.scene()
        assert len(msgspec.json.encode(day.script.door.save(day.script.now))) < 4000
    day.restart(orderly=True)
    assert min(day.seen[each] for each in ("accepted", AttackBegan, LockBegan, LockEnded)) > 0
    assert len(pickle.dumps([vars(each)["views"] for each in day.script.door._groups.values()])) < 10_000


def test_many_sources_in_turn_are_all_served():
    door = ScriptedDoor()
    shown = door.show_all(dict.fromkeys(map(str, range(200)), "b" * 8))
    assert all(map(got_in, shown.values()))


def test_a_name_for_each_visit_piles_nothing_up_and_pushes_no_attack_out():
    door = ScriptedDoor()
    door.show("aaaa")
    for number in range(2 * MAX_REMEMBERED):
        door.show("b", str(number))
    assert len(door.door._groups) < 100
    assert (got_in(door.show("b" * 30)), got_in(door.show(GONE + VISIT))) == (False, True)


def test_past_the_limit_a_new_source_is_refused_clearly_and_only_for_a_while():
    door = ScriptedDoor()
    door.show_all(dict.fromkeys(map(str, range(MAX_REMEMBERED)), "aaa"))
    with pytest.raises(IrispadError, match=f"{MAX_REMEMBERED} sources"):
        door.show(VISIT)
    assert got_in(door.show(GONE + VISIT, "7"))
    assert got_in(door.show(" " * 3700 * FPS + VISIT))
