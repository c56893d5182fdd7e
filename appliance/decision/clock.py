"""Puts a group's frames on one clock, which never runs backwards and ignores a single wrong timestamp."""

from dataclasses import dataclass
from typing import NamedTuple

# The most seconds that a source's clock may gain on the host's between two frames, as when a queue empties.
_LIVE_SLACK, _FILE_SLACK = 1.0, 60.0
_JITTER = 1.0  # seconds by which frames of one moment, from different views, may be out of order


class Stamp(NamedTuple):
    """A frame's times, in seconds."""

    run: str
    time: float  # on its source's own clock
    sent_at: float  # on the host's clock, which is used to check the gaps in `time`
    judged_at: float  # on the host's clock too; silence is measured from it
    sequence: int | None = None  # where a gap in the numbers means that frames were dropped


class Tick(NamedTuple):
    time: float  # the frame's, on the group's clock
    restarted: bool  # the source's clock or run is new, so this frame does not continue the last


class Refusal(NamedTuple):
    stamp: Stamp
    group_time: float


@dataclass
class SourceClock:
    last: Stamp | None = None
    offset: float = 0.0  # from the source's clock to the group's
    refused: Refusal | None = None  # set if its latest frame had an impossible time


class GroupClock:
    """Each source's clock may start anywhere. Only its steps count."""

    def __init__(self, live: bool, time: float = 0.0, host_time: float | None = None) -> None:
        self._live, self.time = live, time
        self._sent_at = self._judged_at = host_time

    def time_at(self, host_time: float) -> float:
        """The group's time at `host_time`. Between frames, it advances with the host's clock."""
        return self.time + (0.0 if self._judged_at is None else max(host_time - self._judged_at, 0.0))

    def catch_up(self, time: float) -> None:
        """Moves the clock forward to a time from `time_at`, so that the next frame cannot take it back."""
        if (step := time - self.time) > 0 and self._sent_at is not None and self._judged_at is not None:
            self.time, self._sent_at, self._judged_at = time, self._sent_at + step, self._judged_at + step

    def advance(self, source: SourceClock, stamp: Stamp, longest_jump: float) -> Tick | None:
        """Puts a frame on the group's clock. Returns None if the frame's time is impossible.

        Such a jump in time is believed only if the source's next frame continues from it. A live source's
        jump then counts for at most `longest_jump` seconds, so that it cannot lift a lock.
        """
        last, refused, source.refused = source.last, source.refused, None
        silence = 0.0 if self._sent_at is None else stamp.sent_at - self._sent_at
        start = self.time + (silence if silence > _JITTER else 0.0)
        if last is None or last.run != stamp.run:
            tick = Tick(start, True)
        elif self._follows(stamp, last):
            time = stamp.time + source.offset
            is_behind = time < self.time - _JITTER
            tick = Tick(self.time if is_behind else time, is_behind)
            # `last` is kept, to measure how long the source's clock has stood still.
            if stamp.time == last.time and not is_behind:
                return tick
        elif refused and self._follows(stamp, refused.stamp):
            # If another source has moved the clock on meanwhile, no time was skipped.
            jump = 0.0 if self.time > refused.group_time else stamp.time - last.time
            believed = min(jump, longest_jump) if self._live else jump
            tick = Tick(max(start, self.time + believed), True)
        else:
            source.refused = Refusal(stamp, self.time)
            return None
        if tick.restarted:
            source.offset = tick.time - stamp.time
        source.last, self.time = stamp, max(self.time, tick.time)
        self._sent_at, self._judged_at = stamp.sent_at, stamp.judged_at
        return tick

    def _follows(self, stamp: Stamp, earlier: Stamp) -> bool:
        step, elapsed = stamp.time - earlier.time, max(stamp.sent_at - earlier.sent_at, 0.0)
        if step == 0:
            return elapsed <= _JITTER
        return 0 < step <= elapsed + (_LIVE_SLACK if self._live else _FILE_SLACK)
