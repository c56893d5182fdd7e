"""What was found in one frame, and how long each stage took."""

import time
from dataclasses import dataclass, field

from appliance.iris.cover import Cover
from appliance.wire.decision import Quality, Reason
from appliance.wire.geometry import Boundaries
from appliance.wire.mask import Mask


@dataclass
class Analysis:
    """The results for one frame. A field stays None if the analysis stopped before its stage."""

    boundaries: Boundaries | None = None
    cover: Cover | None = None  # lids and glare, from a locator that sees them
    mask: Mask | None = None  # the same, as a decision carries it
    quality: Quality | None = None
    reason: Reason | None = None  # why it is not fit to be scored
    score: float | None = None
    detail: str | None = None  # the cause of an `error`
    timings: dict[str, float] = field(default_factory=dict)  # in milliseconds, by stage

    def timing(self, stage: str) -> "_Timing":
        return _Timing(self.timings, stage)


class _Timing:
    """Adds to a stage's time. `contextlib`'s wrapper would cost over 1% of a frame."""

    def __init__(self, timings: dict[str, float], stage: str) -> None:
        self._timings, self._stage = timings, stage

    def __enter__(self) -> None:
        self._start = time.perf_counter() - self._timings.get(self._stage, 0) / 1000

    def __exit__(self, *_: object) -> None:
        self._timings[self._stage] = milliseconds_since(self._start)


def milliseconds_since(start: float) -> float:
    """By `perf_counter`, to the microsecond."""
    return round(1e6 * (time.perf_counter() - start)) / 1000
