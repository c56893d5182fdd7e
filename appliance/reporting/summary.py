"""The report, as `--json` prints it."""

from datetime import date, datetime

from msgspec import Struct

from appliance.wire.events import Outcome


class Refusal(Struct, frozen=True):
    outcome: Outcome
    cause: str | None
    visits: int
    advice: str


class Summary(Struct, frozen=True, kw_only=True):
    visits: int
    by_outcome: dict[Outcome, int]
    accepted_attacks: int  # visits that had an accepted frame before they became an attack
    median_wait: float | None  # in seconds, of the accepted visits
    p95_wait: float | None
    causes: list[Refusal]  # the commonest first
    locks: int
    locked_seconds: float
    down_seconds: float
    down_is_upper_bound: bool  # the worker was killed, at a time that the log does not give


class Day(Summary, frozen=True, kw_only=True):
    day: date


class Door(Summary, frozen=True, kw_only=True):
    door: str
    requested: bool
    live: bool
    days: list[Day]

    @property
    def title(self) -> str:
        return self.door + " (requests)" * self.requested + " (replay)" * (not self.live)


class Downtime(Struct, frozen=True):
    start: datetime
    seconds: float
    source: str | None  # None for the worker
    cause: str
    ended: bool


class Report(Summary, frozen=True, kw_only=True):
    since: datetime  # the part of the period that the log covers
    until: datetime
    doors: list[Door]
    outages: list[Downtime]
    lines: int  # that were read
    skipped: int
    notes: list[str]
    unreadable: list[str]
