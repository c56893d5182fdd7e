"""Joins the presentations that one person makes in the views of one door into a visit."""

from typing import Generic, Protocol, TypeVar

from appliance.wire.events import Cause, Outcome

_TOGETHER = 1.0  # seconds; less than the 2 s of empty view that a door needs between two people

# The order is that for one presentation, except that a good picture in one view outweighs a poor one.
_PRECEDENCE = (
    Outcome.ATTACK,
    Outcome.ACCEPTED,
    Outcome.LOCKED,
    Outcome.FAULT,
    Outcome.NO_LIFE,
    Outcome.POOR_QUALITY,
)


class _Ended(Protocol):
    """A presentation, as its event or a log's line tells it."""

    @property
    def source(self) -> str: ...
    @property
    def outcome(self) -> Outcome: ...
    @property
    def cause(self) -> str | None: ...
    @property
    def seconds(self) -> float: ...
    @property
    def wait(self) -> float | None: ...


_Presented = TypeVar("_Presented", bound=_Ended)


class Visit(Generic[_Presented]):
    """One person's visit. Add its presentations in the order in which they began."""

    def __init__(self, time: float, first: _Presented) -> None:
        self.began, self.decisive = time, first
        self.wait: float | None = None  # from its first frame to its first accepted one, in any view
        self._left_at: dict[str, float] = {}
        self.add(time, first)

    def includes(self, time: float, presented: _Presented) -> bool:
        """Whether an eye was in another view when this presentation began."""
        return any(
            source != presented.source and time <= left_at + _TOGETHER
            for source, left_at in self._left_at.items()
        )

    def add(self, time: float, presented: _Presented) -> None:
        self._left_at[presented.source] = time + presented.seconds
        if presented is not self.decisive and _rank(presented) < _rank(self.decisive):
            self.decisive = presented
        if presented.wait is not None:
            wait = time - self.began + presented.wait
            self.wait = wait if self.wait is None else min(self.wait, wait)


def _rank(presented: _Ended) -> tuple[int, bool, float]:
    return _PRECEDENCE.index(presented.outcome), presented.cause == Cause.OTHER_ATTACK, -presented.seconds
