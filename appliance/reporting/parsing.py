"""Turns the lines of a log into entries, and counts the lines that are foreign or cut."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from appliance.reporting.entries import (
    Alive,
    CameraChanged,
    Entry,
    Heartbeat,
    Locked,
    LockLifted,
    Presented,
    Started,
    Stopped,
    Timed,
)
from appliance.wire.decision import Reason, Verdict
from appliance.wire.events import Cause, Outcome
from appliance.wire.source_id import SourceId

_Seconds = Annotated[float, Meta(ge=0, le=366 * 86_400)]
_Count = Annotated[int, Meta(ge=0, le=2**53)]

_YEARS = range(2020, 2100)  # any other comes from a clock that was not set
_DOORS_FAULT = (Reason.NOT_COMMISSIONED, Reason.CAMERA_CHANGED, Reason.ERROR)
_GOOD_FPS = 15  # frames with a verdict: half of a usual camera's


class _Line(Struct, gc=False):
    """The keys that the report uses, of any event."""

    event: str = ""
    timestamp: datetime | None = None
    journal_message: str = msgspec.field(name="MESSAGE", default="")
    source: str | None = None
    group: str | None = None
    requested: bool = False
    live: bool = True
    presentation: _Count = 0
    began: datetime | None = None
    outcome: Outcome | None = None
    cause: str | None = None
    wait: _Seconds | None = None
    seconds: _Seconds = 0.0
    verdict: Verdict | None = None
    reason: str | None = None
    frames: _Count = 0
    life_after: float | None = None
    locked: bool = False
    seconds_left: _Seconds = 0.0
    count: _Count = 0
    decided: int | None = None
    sources: list[str] = []
    fault: str | None = None
    cameras_down: dict[str, str] = {}
    groups: dict[str, str] = {}

    @property
    def door(self) -> SourceId:
        if (name := self.group or self.source) is None:
            raise ValueError("it names no door")
        return SourceId(name, self.requested, self.live)


_decode = msgspec.json.Decoder(_Line, strict=False).decode  # a log shipper may write 3 as 3.0 or "3"


class Parser:
    def __init__(self) -> None:
        self.read = 0  # lines of ours
        self.skipped = 0
        self.dropped = 0  # lines that the worker or a capture could not write

    def entries(self, lines: Iterable[bytes]) -> Iterator[Timed]:
        for text in lines:
            try:
                entries = self._entries_of(text)
            except (ValueError, RecursionError):
                self.skipped += not text.isspace()
            else:
                self.read += 1
                yield from entries

    def _entries_of(self, text: bytes) -> list[Timed]:
        line = _decode(text[text.index(b"{") :])  # journalctl and syslog put a date and a name first
        if line.journal_message:
            line = _decode(line.journal_message)
        if line.event == "log lines were dropped":
            self.dropped += line.count
            return []
        written = _seconds(line.timestamp)
        if line.event != "presentation":
            return [(written, entry)] if (entry := _change_in(line)) else []
        began = _seconds(line.began) if line.began else written - line.seconds
        return [(began, _presented(line)), (written, Alive())]


def _seconds(time: datetime | None) -> float:
    if time is None or time.year not in _YEARS:
        raise ValueError("it has no date")
    return time.timestamp()


def _change_in(line: _Line) -> Entry | None:
    match line.event:
        case "running":
            return Heartbeat(line.cameras_down, line.groups)
        case "ready":
            return Started()
        case "stopped" if line.decided is not None:  # a capture process says "stopped" too
            return Stopped()
        case "locked":
            return Locked(line.door, line.seconds_left, line.count)
        case "lock ended":
            return LockLifted(line.door)
        case "camera fault" | "capturing":
            return CameraChanged(line.sources, line.fault)
        case "attack began" | "reloaded" | "reload refused" | "unlocked by an operator" | "cannot judge":
            return Alive()
        case "":
            raise ValueError("it names no event")
    return None


def _presented(line: _Line) -> Presented:
    outcome, cause = (line.outcome, line.cause) if line.outcome else _inferred(line)
    source, inferred = line.source or "", line.outcome is None
    return Presented(line.door, source, line.presentation, outcome, cause, line.seconds, line.wait, inferred)


def _inferred(line: _Line) -> tuple[Outcome, str | None]:
    """Version 0.3 logged no outcome. Its `reason` is the commonest, even if only one frame had any."""
    if line.verdict is None:
        raise ValueError("it has neither an outcome nor a verdict")
    if line.verdict is Verdict.ATTACK:
        return Outcome.ATTACK, Cause.TEXTURE
    if line.verdict is Verdict.BONA_FIDE:
        return Outcome.ACCEPTED, None
    if line.locked:
        return Outcome.LOCKED, Cause.REPEATED_ATTACKS
    if line.reason in _DOORS_FAULT:
        return Outcome.FAULT, line.reason
    if line.frames >= _GOOD_FPS * max(line.seconds if line.reason else 0, 1):
        return Outcome.NO_LIFE, Cause.NO_STRETCH if line.life_after is None else Cause.DOUBTFUL_TEXTURE
    if line.reason == Reason.REPEATED:
        return Outcome.FAULT, line.reason
    return Outcome.POOR_QUALITY, line.reason or Cause.TOO_FEW_FRAMES
