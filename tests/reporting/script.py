"""Writes a worker's log as a script says."""

import json
from collections import Counter
from datetime import datetime, timezone
from itertools import count

import numpy as np
from msgspec.structs import asdict

from appliance.wire.events import LockBegan, LockEnded, PresentationEnded

HOUR, DAY = 3600, 86_400
MONDAY = datetime(2027, 3, 1, tzinfo=timezone.utc).timestamp()
CAUSES = {
    "accepted": None,
    "attack": "texture",
    "locked": "repeated_attacks",
    "fault": "dropped_frames",
    "poor_quality": "out_of_focus",
    "no_life": "no_stretch",
}


def iso(time):
    return f"{datetime.fromtimestamp(MONDAY + time, timezone.utc):%Y-%m-%dT%H:%M:%S.%fZ}"


class Log:
    """Times are in seconds from the midnight, in UTC, at which Monday begins."""

    def __init__(self):
        self._lines, self._numbers = [], count(1)

    def say(self, time, event, **details):
        line = details | {"event": event, "level": "info", "timestamp": iso(time)}
        self._lines.append((time, json.dumps(line) + "\n"))
        return self

    def ready(self, time):
        return self.say(time, "ready", model="m", runtime="onnxruntime")

    def stopped(self, time):
        return self.say(time, "stopped", decided=9, dropped={"stale": 1}, lost=0)

    def running(self, start, end, **cameras_down):
        for time in range(start, end + 1, 60):
            self.say(time, "running", cameras_down=cameras_down)
        return self

    def eye(self, time, outcome="accepted", source="left", group="front", seconds=3.0, late=2, **fields):
        defaults = {
            "cause": CAUSES[outcome], "wait": 1.0 if outcome == "accepted" else None, "life_after": None,
            "verdict": "undecided", "reason": None, "frames": 9, "accepted": 0, "dropped": 0,
            "highest_score": 0.1, "locked": False, "model": "m", "requested": False, "live": True,
        }  # fmt: skip
        event = PresentationEnded(
            source=source,
            group=group,
            presentation=next(self._numbers),
            outcome=outcome,
            seconds=seconds,
            **defaults | fields,
        )
        return self.say(time + seconds + late, "presentation", **asdict(event), began=iso(time))

    def lock(self, time, seconds, lifted_after=None, count=1):
        door = {"group": "front", "requested": False, "live": True}
        self.say(time, "locked", **asdict(LockBegan(**door, seconds_left=seconds, count=count)))
        if lifted_after:
            self.say(time + lifted_after, "lock ended", **asdict(LockEnded(**door)))
        return self

    @property
    def lines(self):
        return [line for _, line in sorted(self._lines, key=lambda each: each[0])]


def week():
    """Two doors, every outcome, a lock, a restart, a kill and a camera fault. Also each day's true counts."""
    log, rng, counts, waits = Log().ready(0), np.random.default_rng(0), Counter(), []
    for day in range(7):
        for visit in range(60 if day < 5 else 15):
            time, door = day * DAY + 8 * HOUR + 400 * visit, "front" if visit % 3 else "store"
            outcome = str(rng.choice(list(CAUSES), p=[0.7, 0.05, 0.03, 0.03, 0.12, 0.07]))
            wait = round(rng.lognormal(0.3, 0.4), 3) if outcome == "accepted" else None
            if door == "front":
                log.eye(time, outcome, wait=wait).eye(time + 0.2, "poor_quality", "right", seconds=1.0)
            else:
                log.eye(time, outcome, door, None, wait=wait)
            counts[door, f"2027-03-0{day + 1}", outcome] += 1
            waits += [wait] if wait else []
    log.lock(DAY + 18 * HOUR, 30, lifted_after=30)
    log.running(60, 2 * DAY + HOUR).stopped(2 * DAY + HOUR + 1).ready(2 * DAY + HOUR + 601)
    log.running(2 * DAY + HOUR + 660, 4 * DAY).ready(4 * DAY + 45).running(4 * DAY + 105, 5 * DAY)
    log.running(5 * DAY + 30, 5 * DAY + HOUR, store="unplugged").running(5 * DAY + HOUR + 30, 7 * DAY - 1)
    return log, counts, waits
