"""When a group's visible light is on. The safety limits are here, so no cue can exceed them."""

import math
from random import Random
from typing import NamedTuple

LEAST_PERIOD = 1.0  # seconds from the start of one pulse to the start of the next
LONGEST_PULSE = 1.5  # seconds
MOST_PULSES = 8  # in one presentation
LONGEST_BLINK = 0.4  # seconds


class Pulses(NamedTuple):
    """How a cue would have the light pulse, in seconds."""

    length: float = 1.2  # covers the lamp's lag, the reflex's latency and most of the narrowing
    period: float = 3.0  # lets the pupil widen again
    jitter: float = 0.0  # a random delay of up to this comes before each pulse
    through_blinks: bool = False  # else a frame without an iris ends a pulse


class Light:
    def __init__(self, chance: Random) -> None:
        self._chance = chance
        self.is_on = False
        self._began_at = -math.inf
        self.start_over()

    def start_over(self) -> None:
        """Switches the light off, and resets the count of pulses for the next presentation."""
        self.is_on, self._pulses, self._period = False, 0, LEAST_PERIOD
        self._due: float | None = None

    def step(self, now: float, wish: Pulses | None, may_begin: bool = True) -> bool:
        """Returns whether the light is on. A `wish` of None ends a pulse at once."""
        if self.is_on:
            self.is_on = wish is not None and now - self._began_at < min(wish.length, LONGEST_PULSE)
            # A pulse that was cut short, as by a blink, is repeated as soon as that is safe.
            self._period = max(wish.period if wish else 0.0, LEAST_PERIOD)
            return self.is_on
        if wish is None:
            self._due = None
        elif self._due is None and may_begin:
            self._due = max(now, self._began_at + self._period) + self._chance.uniform(0, wish.jitter)
        # A scheduled pulse does not wait for `may_begin`. Otherwise a video could choose its moment.
        if self._due is not None and now >= self._due and self._pulses < MOST_PULSES:
            self.is_on, self._began_at, self._pulses, self._due = True, now, self._pulses + 1, None
        return self.is_on
