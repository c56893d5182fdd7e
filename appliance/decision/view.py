"""What a group keeps about one of its sources, from one presentation to the next."""

from dataclasses import dataclass, field

from appliance.decision.clock import SourceClock, Stamp
from appliance.decision.presentation import OpenPresentation
from appliance.decision.trust import NEUTRAL
from appliance.wire.decision import Decision


@dataclass
class View:
    """Times are on the group's clock."""

    heard_at: float  # its last frame
    is_suspect: bool = False  # it has shown an attack, or an eye beside one, and has not been empty since
    suspicion: float = 0.0
    empty_for: float = 0.0  # seconds, up to its last frame
    discounted: float = 0.0  # seconds of downtime, which the silence between requests must first make up
    presentation: OpenPresentation | None = None
    presentations: int = 0  # so far
    latest: Decision | None = None  # of its last frame that was lit
    clock: SourceClock = field(default_factory=SourceClock)
    _numbered: Stamp | None = None

    @property
    def has_usable_eye(self) -> bool:
        """Before commissioning too, which measures how far the light moves each pupil."""
        return self.latest is not None and (self.latest.score is not None or self.latest.reason in NEUTRAL)

    def discount(self, seconds: float, now: float) -> None:
        """Takes time out of the silence since its last frame, but never more than that silence."""
        self.discounted = min(self.discounted + seconds, max(now - self.heard_at, self.discounted))

    def count_missed(self, stamp: Stamp) -> int:
        """How many frames were dropped between its last one and this."""
        last, self._numbered = self._numbered, stamp
        if last is None or last.run != stamp.run or last.sequence is None or stamp.sequence is None:
            return 0
        return max(stamp.sequence - last.sequence - 1, 0)
