"""Whose frame is judged next. Sources share the worker's time, and not its turns."""

import math
from collections.abc import Collection, Hashable
from dataclasses import dataclass
from typing import Generic, TypeVar

_Source = TypeVar("_Source", bound=Hashable)

_MEMORY = 0.5  # seconds over which a source's use of the worker is averaged
_EYE_LINGERS = 1.0  # seconds, so that a blink does not send an eye to the back


@dataclass
class _Use:
    at: float
    share: float = 0.0  # of the worker's time, as it stood then
    eye_at: float = -math.inf

    def share_at(self, now: float) -> float:
        return self.share * math.exp((self.at - now) / _MEMORY)


class Scheduler(Generic[_Source]):
    """An eye in view comes first, while it is within an equal share. Then whoever has had the least time."""

    def __init__(self) -> None:
        self._uses: dict[_Source, _Use] = {}

    def next_of(self, waiting: Collection[_Source], now: float) -> _Source:
        def place(source: _Source) -> tuple[bool, float]:
            if (use := self._uses.get(source)) is None:  # it may be an eye, and has no share until it is seen
                return False, 0.0
            share = use.share_at(now)
            return not (now - use.eye_at <= _EYE_LINGERS and share * len(self._uses) <= 1), share

        return min(waiting, key=place)

    def charge(self, source: _Source, start: float, end: float, saw_eye: bool) -> None:
        use = self._uses.get(source, _Use(end))
        share = use.share_at(end) + (end - start) / _MEMORY
        self._uses = {name: each for name, each in self._uses.items() if end - each.at < 4 * _MEMORY}
        self._uses[source] = _Use(end, share, end if saw_eye else use.eye_at)
