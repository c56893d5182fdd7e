"""What waits for the worker: the newest frame of each source, and nothing else."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from appliance.core.limits import MAX_SOURCES
from appliance.wire.frame import Frame

IDLE = 10.0  # seconds after which a source gives its place up to a new one
DROP_CAUSES = ("superseded", "out_of_order", "too_many_sources", "name_in_use", "malformed")
_HELD = 1.0  # seconds after a run's last frame in which a rival run cannot take its source's name


class Roster:
    """Admits at most `MAX_SOURCES` names. `forget` is called with each name that loses its place."""

    def __init__(self, forget: Callable[[str], None]) -> None:
        self._forget = forget
        self._last_seen: dict[str, float] = {}

    def admit(self, source: str, now: float) -> bool:
        if source not in self._last_seen and len(self._last_seen) >= MAX_SOURCES:
            quietest = min(self._last_seen, key=self._last_seen.__getitem__)
            if now - self._last_seen[quietest] < IDLE:
                return False
            del self._last_seen[quietest]
            self._forget(quietest)
        self._last_seen[source] = now
        return True


@dataclass(frozen=True)
class _Latest:
    run: str
    sequence: int
    live: bool
    sent_at: float
    arrived_at: float
    displaced: str | None  # the run before

    def shuts_out(self, frame: Frame, now: float) -> bool:
        """Whether to refuse a frame from another run under the same source name.

        Two captures with one name would restart each other's presentation with every frame. So a new run
        takes over, as after a restart, but the run that it displaced is refused. So is a replay that uses a
        running camera's name.
        """
        rival = frame.run == self.displaced or (self.live and not frame.live)
        return rival and now - self.arrived_at < _HELD


class Inbox:
    def __init__(self, forget: Callable[[str], None]) -> None:
        self.received = 0
        self.lost = 0
        self.dropped: Counter[str] = Counter()
        self._forget = forget
        self.roster = Roster(self._evict)
        self._slots: dict[str, Frame] = {}
        self._latest: dict[str, _Latest] = {}

    def __len__(self) -> int:
        return len(self._slots)

    def put(self, frame: Frame, now: float) -> str | None:
        """Returns the cause if the frame is refused."""
        if not self.roster.admit(frame.source, now):
            return self.refuse("too_many_sources")
        latest, displaced = self._latest.get(frame.source), None
        if latest and latest.run == frame.run:
            if frame.sequence <= latest.sequence:
                return self.refuse("out_of_order")
            self.lost += frame.sequence - latest.sequence - 1
            displaced = latest.displaced
        elif latest:
            if frame.sent_at < latest.sent_at - _HELD:  # a resent frame of an old run must not take over
                return self.refuse("out_of_order")
            if latest.shuts_out(frame, now):
                return self.refuse("name_in_use")
            displaced = latest.run
        self.received += 1
        if frame.source in self._slots:
            self.dropped["superseded"] += 1
        self._latest[frame.source] = _Latest(
            frame.run, frame.sequence, frame.live, min(frame.sent_at, now), now, displaced
        )
        self._slots[frame.source] = frame
        return None

    def refuse(self, cause: str) -> str:
        self.received += 1
        self.dropped[cause] += 1
        return cause

    @property
    def waiting(self) -> list[str]:
        return list(self._slots)

    def take(self, source: str) -> Frame:
        return self._slots.pop(source)

    def _evict(self, source: str) -> None:
        self._latest.pop(source, None)
        self._forget(source)
