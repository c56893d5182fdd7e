"""When a group's visible light is on. The safety limits are here, so no cue can exceed them."""

import math
from random import Random
from typing import NamedTuple

LEAST_PERIOD = 1.0  # seconds from the start of one pulse to the start of the next
LONGEST_PULSE = 1.5  # seconds
MOST_PULSES = 8  # in one presentation


class Pulses(NamedTuple):
    """How a cue would have the light pulse. Times are in seconds, and a pair is a range to draw from."""

    length: float = 1.2  # covers the lamp's lag, the reflex's latency and most of the narrowing
    delay: tuple[float, float] = (0.0, 0.0)  # before the first pulse
    period: tuple[float, float] = (3.0, 3.0)  # lets the pupil widen again


class Light:
    def __init__(self, chance: Random) -> None:
        self._chance = chance
        self.is_on = False
        self._began_at = -math.inf
        self.start_over()

    def start_over(self) -> None:
        """For the next presentation."""
        self.is_on, self._pulses = False, 0
        self._due: float | None = None

    def step(self, now: float, wish: Pulses | None, may_begin: bool = True) -> bool:
        """No `wish` ends a pulse at once. Returns whether the light is on."""
        if wish is None:
            self.is_on = False
        elif self.is_on:
            self.is_on = now - self._began_at < min(wish.length, LONGEST_PULSE)
        elif may_begin and self._pulses < MOST_PULSES:
            if self._due is None:
                self._due = now + self._chance.uniform(*wish.delay)
            if now >= max(self._due, self._began_at + LEAST_PERIOD):
                self.is_on, self._began_at, self._pulses = True, now, self._pulses + 1
                self._due = now + self._chance.uniform(*wish.period)
        return self.is_on
