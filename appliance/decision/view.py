"""What a group keeps about one of its sources, from one presentation to the next."""

import math
from dataclasses import dataclass, field

from appliance.decision.clock import SourceClock, Stamp
from appliance.decision.presentation import OpenPresentation
from appliance.decision.trust import NEUTRAL
from appliance.wire.decision import Decision


@dataclass
class View:
    """Times are on the group's clock."""

    requested: bool
    heard_at: float  # its last frame
    # It showed an attack, or an eye during an attack in its group, and has not been empty since.
    is_suspect: bool = False
    suspicion: float = 0.0
    presentation: OpenPresentation | None = None
    presentations: int = 0  # so far
    latest: Decision | None = None  # of its last frame that was lit
    clock: SourceClock = field(default_factory=SourceClock)
    _empty_for: float = 0.0  # seconds, up to its last frame
    _downtime: float = 0.0  # seconds that are still to be taken off the silence between requests
    _numbered: Stamp | None = None

    @property
    def has_usable_eye(self) -> bool:
        """An eye counts before commissioning too, since that measures how far the light moves each pupil."""
        return self.latest is not None and (self.latest.score is not None or self.latest.reason in NEUTRAL)

    def empty_for(self, now: float) -> float:
        """The seconds for which the view has been empty.

        Silence between requests counts as empty, since a program may ask only when it sees an eye. A camera's
        silence does not count: the print may still be in front of it.
        """
        return self._empty_for + (max(now - self.heard_at - self._downtime, 0.0) if self.requested else 0.0)

    def hear(self, now: float, is_empty: bool, longest_gap: float) -> float:
        """Takes in a frame. Returns how long the view had been empty when it came."""
        elapsed = now - self.heard_at
        empty_for = self.empty_for(now) + (
            min(elapsed, longest_gap) if is_empty and not self.requested else 0
        )
        self._empty_for = empty_for if is_empty else 0.0
        self.heard_at, self._downtime = now, max(self._downtime - elapsed, 0.0)
        return empty_for

    def discount(self, seconds: float, now: float) -> None:
        """Keeps downtime from counting as an empty view. It is capped at the silence since the last frame."""
        self._downtime = min(self._downtime + seconds, max(now - self.heard_at, self._downtime))

    def skip(self, stamp: Stamp, now: float) -> None:
        """Notes a frame that came too late to be analysed.

        The eye may have been swapped in that frame, so trust is lost. The frame does not count as an empty
        view.
        """
        missed = self.count_missed(stamp)
        if self.presentation:
            self.presentation.trust.clear()
            if self.latest and self.latest.iris:
                self.presentation.history.dropped += 1 + missed
        if self.requested:
            self._empty_for = 0.0
            self.discount(math.inf, now)

    def count_missed(self, stamp: Stamp) -> int:
        """How many frames were dropped between its last one and this."""
        last, self._numbered = self._numbered, stamp
        if last is None or last.run != stamp.run or last.sequence is None or stamp.sequence is None:
            return 0
        return max(stamp.sequence - last.sequence - 1, 0)
