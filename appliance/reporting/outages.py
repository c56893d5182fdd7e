"""Finds the times at which the worker or a camera was down."""

from typing import NamedTuple

from appliance.reporting.entries import Alive, CameraChanged, Entry, Heartbeat, Presented, Started, Stopped
from appliance.service.reporter import HEARTBEAT_EVERY

STOPPED, KILLED = "stopped", "killed"

_LAST_LINES_WITHIN = 10.0  # seconds: an attack's line waits for its recording, so it may follow "stopped"
_MISSED_HEARTBEATS = 3 * HEARTBEAT_EVERY


class Outage(NamedTuple):
    start: float
    end: float
    source: str | None  # None for the worker
    cause: str  # `STOPPED`, `KILLED` or a camera's fault
    ended: bool = True


class Outages:
    """It takes entries in the order of time."""

    def __init__(self) -> None:
        self.found: list[Outage] = []
        self.gaps: list[tuple[float, float]] = []  # the worker's lines are missing, but it did not restart
        self.groups: dict[str, str] = {}  # of the sources that were down
        self._open: dict[str | None, tuple[float, str]] = {}
        self._alive_at: float | None = None
        self._has_heartbeat = False

    def add(self, time: float, entry: Entry) -> None:
        match entry:
            case Alive():
                self._alive(time)
            case Presented():
                if entry.door.live and not entry.door.requested:
                    self._end(entry.source, time)
            case Heartbeat(cameras_down, groups):
                self.groups |= groups
                self._alive(time)
                self._has_heartbeat = True
                for source in self._open.keys() - cameras_down.keys() - {None}:
                    self._end(source, time)
                for source, fault in cameras_down.items():
                    self._open.setdefault(source, (time, fault))
            case CameraChanged(sources, str(fault)):
                for source in sources:
                    self._open.setdefault(source, (time, fault))
            case CameraChanged(sources):
                for source in sources:
                    self._end(source, time)
            case Stopped():
                self._alive(time)
                self._open[None] = time, STOPPED
            case Started():
                self._presume_killed()
                self._end(None, time)
                self._alive_at, self._has_heartbeat = time, False

    def finish(self, time: float) -> None:
        """The log is complete up to this `time`."""
        if self._is_overdue(time):
            self._presume_killed()
        for source in list(self._open):
            self._end(source, time, ended=False)

    def _alive(self, time: float) -> None:
        if None in self._open:
            if time - self._open[None][0] > _LAST_LINES_WITHIN:  # its "ready" is missing
                self._end(None, time)
        elif self._alive_at is not None and self._is_overdue(time):
            self.gaps.append((self._alive_at, time))
        self._alive_at = time

    def _is_overdue(self, time: float) -> bool:
        return self._has_heartbeat and time - (self._alive_at or time) > _MISSED_HEARTBEATS

    def _presume_killed(self) -> None:
        """The time of a kill is not known, so the outage is counted from the worker's last line."""
        if self._alive_at is not None:
            self._open.setdefault(None, (self._alive_at, KILLED))

    def _end(self, source: str | None, time: float, ended: bool = True) -> None:
        if source in self._open:
            start, cause = self._open.pop(source)
            if time > start:
                self.found.append(Outage(start, time, source, cause, ended))
