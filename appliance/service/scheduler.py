"""Chooses whose frame is judged next. Sources get equal shares of the worker's time, not equal turns."""

import math
from collections.abc import Collection, Hashable
from dataclasses import dataclass
from typing import Generic, TypeVar

_Source = TypeVar("_Source", bound=Hashable)

_MEMORY = 0.5  # seconds over which a source's use of the worker is averaged
_EYE_LINGERS = 1.0  # seconds for which a source keeps its priority without an eye, as in a blink


@dataclass
class _Use:
    at: float
    share: float = 0.0  # of the worker's time, as it stood then
    eye_at: float = -math.inf

    def share_at(self, now: float) -> float:
        return self.share * math.exp((self.at - now) / _MEMORY)


class Scheduler(Generic[_Source]):
    """Sources with an eye in view go first, unless they are over an equal share. Then the least served."""

    def __init__(self) -> None:
        self._uses: dict[_Source, _Use] = {}

    def next_of(self, waiting: Collection[_Source], now: float) -> _Source:
        def place(source: _Source) -> tuple[bool, float]:
            # A new source may show an eye, and has used no time yet.
            if (use := self._uses.get(source)) is None:
                return False, 0.0
            share = use.share_at(now)
            return not (now - use.eye_at <= _EYE_LINGERS and share * len(self._uses) <= 1), share

        return min(waiting, key=place)

    def charge(self, source: _Source, start: float, end: float, saw_eye: bool) -> None:
        use = self._uses.get(source, _Use(end))
        share = use.share_at(end) + (end - start) / _MEMORY
        self._uses = {name: each for name, each in self._uses.items() if end - each.at < 4 * _MEMORY}
        self._uses[source] = _Use(end, share, end if saw_eye else use.eye_at)
