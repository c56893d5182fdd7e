"""The size of a living pupil over time: at rest, round a blink, and under a light.

Times are in seconds, and sizes in iris radii.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from appliance.simulation.motion import Drift
from appliance.simulation.texture import log_uniform

# Called once a frame with the time and whether the light is on. It gives the share by which the light has
# narrowed the pupil. `Reflex` is one, and a recorded trace can stand in for it.
Response = Callable[[float, bool], float]

_UNREST = (0.003, 0.012)  # the deviation of a resting pupil, from the calmest real clips to the livelier
_AFTER_BLINK, _BLINK_PEAK = 0.025, 0.6  # the pupil narrows by this much, this long after the lids open
_OWN_MOVE, _OWN_PEAK = (0.045, 0.08), (0.6, 0.9)  # the same for a change of focus or attention
_OWN_EVERY = (2.0, 6.0)
_SETTLED = 3.0  # for which the room has been lit when a clip starts
_SIZES = (0.12, 0.8)


@dataclass
class Reflex:
    """The light reflex, as a delay and two first-order lags. The pupil narrows faster than it widens."""

    depth: float  # the share of its radius that the pupil loses under a steady light
    latency: float
    narrowing: float  # the time constant of each lag
    widening: float  # that of the first lag, once the light is off

    def __post_init__(self) -> None:
        self._switches: list[float] = []  # when the muscle is told of each change: on, off, on...
        self._now = self._drive = self._narrowed = 0.0

    @classmethod
    def random(cls, rng: Generator, scale: float = 1.0) -> "Reflex":
        """Spread as 123 recorded reflexes are. A bright room weakens them: give a `scale` under 1."""
        return cls(
            depth=scale * float(np.clip(rng.normal(0.4, 0.075), 0.15, 0.6)),
            latency=rng.uniform(0.2, 0.3),
            narrowing=0.2 * math.exp(rng.normal(0, 0.15)),
            widening=log_uniform(rng, 1.2, 3),
        )

    def __call__(self, seconds: float, lit: bool) -> float:
        if lit != len(self._switches) % 2:
            self._switches.append(seconds + self.latency)
        while (step := min(seconds - self._now, 0.01)) > 1e-9:
            self._now += step
            on = sum(each < self._now for each in self._switches) % 2
            self._drive += (on - self._drive) * step / (self.narrowing if on else self.widening)
            self._narrowed += (self._drive - self._narrowed) * step / self.narrowing
        return self.depth * self._narrowed


class Pupil:
    """Unless it is `calm`, it also narrows at the first look into the camera, and now and then later."""

    def __init__(
        self, rest: float, rng: Generator, response: Response | None = None, calm: bool = False
    ) -> None:
        self._rest, self._rng = rest, rng
        self._unrest = Drift(rng, log_uniform(rng, *_UNREST), hertz=(0.1, 0.9))
        own = Reflex.random(rng)
        self._response = response or own
        self._to_room = Reflex.random(rng, scale=0.5)  # closed lids take the room's light away
        self._to_room(0, True)
        self._opened_at = -math.inf
        self._next_move = math.inf if calm else rng.uniform(0.05, 0.3)
        self._moves: list[tuple[float, float, float]] = []  # start, size and time to the peak

    def size(self, seconds: float, lit: bool, shut: bool) -> float:
        if shut:
            self._opened_at = seconds
        if seconds >= self._next_move:
            move = self._next_move, self._rng.uniform(*_OWN_MOVE), self._rng.uniform(*_OWN_PEAK)
            self._moves = [*self._moves[-2:], move]
            self._next_move += self._rng.uniform(*_OWN_EVERY)
        moves = [*self._moves, (self._opened_at, _AFTER_BLINK, _BLINK_PEAK)]
        dips = sum(size * _dip((seconds - start) / peak) for start, size, peak in moves)
        darkness = self._to_room.depth - self._to_room(seconds + _SETTLED, not shut)
        share = 1 + darkness - self._response(seconds, lit and not shut)
        return float(np.clip((self._rest + self._unrest(seconds) - dips) * share, *_SIZES))


def _dip(since: float) -> float:
    """From 0 up to 1 at `since` = 1, and slowly back."""
    return (since * math.exp(1 - since)) ** 2 if since < 10 else 0.0
