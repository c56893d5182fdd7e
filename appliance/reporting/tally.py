"""Counts what happened at each door on each day."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any

import numpy as np

from appliance.decision.visits import Visit
from appliance.reporting.entries import Entry, Locked, LockLifted, Presented
from appliance.reporting.outages import KILLED, Outage
from appliance.reporting.period import Period, Span, seconds_by_day
from appliance.reporting.summary import Day, Door, Refusal
from appliance.wire.events import Outcome, advice_for
from appliance.wire.source_id import SourceId


@dataclass
class Tally:
    """Of one door on one day."""

    endings: Counter[tuple[Outcome, str | None]] = field(default_factory=Counter)  # with the cause
    waits: "array[float]" = field(default_factory=lambda: array("f"))
    accepted_attacks: int = 0
    inferred: int = 0  # visits whose lines gave no outcome
    locks: int = 0
    locked_seconds: float = 0.0

    def add(self, visit: Visit[Presented]) -> None:
        decisive = visit.decisive
        self.endings[decisive.outcome, decisive.cause] += 1
        self.inferred += decisive.inferred
        if visit.wait is not None and decisive.outcome is Outcome.ACCEPTED:
            self.waits.append(visit.wait)
        elif visit.wait is not None:
            self.accepted_attacks += 1


class DoorTally:
    """It takes one door's entries in the order of time."""

    def __init__(self, door: SourceId, period: Period) -> None:
        self._door, self._period = door, period
        self.days: dict[date, Tally] = defaultdict(Tally)
        self.sources: set[str] = set()
        self._visit: Visit[Presented] | None = None
        self._lock: tuple[float, Locked] | None = None

    def add(self, time: float, entry: Entry) -> None:
        match entry:
            case Presented() if self._visit and self._visit.includes(time, entry):
                self.sources.add(entry.source)
                self._visit.add(time, entry)
            case Presented():
                self.sources.add(entry.source)
                self._end_visit()
                self._visit = Visit(time, entry)
            case Locked() if not self._repeats_lock(time, entry):
                self._end_lock(time)
                self._lock = time, entry
                if self._period.covers(time):
                    self.days[date.fromtimestamp(time)].locks += 1
            case LockLifted():
                self._end_lock(time)

    def finish(self, time: float) -> None:
        self._end_visit()
        self._end_lock(time)

    def summary(self, outages: Sequence[Outage]) -> Door:
        has_camera = self._door.live and not self._door.requested
        own = [
            each
            for each in outages
            if (self._door.live if each.source is None else has_camera and each.source in self.sources)
        ]
        down: dict[date, float] = defaultdict(float)
        for day, seconds in seconds_by_day(_spans(own)):
            down[day] += seconds
        killed = dict(seconds_by_day(_spans([each for each in own if each.cause == KILLED])))
        days = [
            Day(day=day, **totals([self.days[day]], down.get(day, 0.0), day in killed))
            for day in sorted({*self.days, *down})
        ]
        name, requested, live = self._door
        figures = totals(list(self.days.values()), sum(down.values()), bool(killed))
        return Door(door=name, requested=requested, live=live, days=days, **figures)

    def _end_visit(self) -> None:
        if self._visit and self._period.covers(self._visit.began):
            self.days[date.fromtimestamp(self._visit.began)].add(self._visit)
        self._visit = None

    def _repeats_lock(self, time: float, entry: Locked) -> bool:
        """Version 0.3 logged a lock again after a restart."""
        if self._lock is None:
            return False
        start, lock = self._lock
        return lock.count == entry.count and time < start + lock.seconds

    def _end_lock(self, time: float) -> None:
        if self._lock:
            (start, lock), self._lock = self._lock, None
            if span := self._period.clip(start, min(time, start + lock.seconds)):
                for day, seconds in seconds_by_day([span]):
                    self.days[day].locked_seconds += seconds


def seconds_down(outages: Sequence[Outage]) -> float:
    return sum(seconds for _, seconds in seconds_by_day(_spans(outages)))


def totals(tallies: Sequence[Tally], down_seconds: float, was_killed: bool) -> dict[str, Any]:
    """The fields of a `Summary`."""
    endings: Counter[tuple[Outcome, str | None]] = Counter()
    by_outcome, waits = dict.fromkeys(Outcome, 0), array("f")
    for tally in tallies:
        endings.update(tally.endings)
        waits.extend(tally.waits)
    for (outcome, _), visits in endings.items():
        by_outcome[outcome] += visits
    median, p95 = (
        (round(float(each), 2) for each in np.percentile(waits, [50, 95])) if waits else (None, None)
    )
    return {
        "visits": endings.total(),
        "by_outcome": by_outcome,
        "accepted_attacks": sum(tally.accepted_attacks for tally in tallies),
        "median_wait": median,
        "p95_wait": p95,
        "causes": [
            Refusal(outcome, cause, visits, _advice(cause))
            for (outcome, cause), visits in endings.most_common()
            if outcome is not Outcome.ACCEPTED
        ],
        "locks": sum(tally.locks for tally in tallies),
        "locked_seconds": round(sum(tally.locked_seconds for tally in tallies), 1),
        "down_seconds": round(down_seconds, 1),
        "down_is_upper_bound": was_killed,
    }


def _spans(outages: Sequence[Outage]) -> list[Span]:
    return [(each.start, each.end) for each in outages]


def _advice(cause: str | None) -> str:
    try:
        return advice_for(cause or "")
    except ValueError:  # the cause is a later version's
        return ""
