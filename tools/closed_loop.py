"""Pupils that answer the door's light as recorded ones did, with no lamp. Times are in seconds."""

import itertools
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from random import Random

import numpy as np
from numpy.random import Generator

from appliance.core.arrays import Array, Image
from appliance.decision.challenge import Challenge
from appliance.decision.light import LONGEST_BLINK, Light
from appliance.model.challenge_spec import LightChallengeSpec
from appliance.simulation.pupil import Pupil, Reflex, Response

CLIP_LATENCY = 0.25
_TRACE_SECONDS = 4.0
_BACK = 1 / 3  # of the speed, in the dark
_NOISE = 0.002  # of a measured pupil, in iris radii: between that of the best and the worst real clip


class Playhead:
    """The place in a recorded constriction. It runs forward `delay` after the light, and back in the dark."""

    def __init__(self, delay: float, length: float) -> None:
        self._delay, self._length = delay, length
        self._lights: deque[tuple[float, bool]] = deque()
        self._now = self._place = 0.0
        self._is_lit = False

    def __call__(self, now: float, is_lit: bool) -> float:
        self._lights.append((now + self._delay, is_lit))
        while self._lights and self._lights[0][0] <= now:
            at, next_is_lit = self._lights.popleft()
            self._run_to(at)
            self._is_lit = next_is_lit
        self._run_to(now)
        return self._place

    def _run_to(self, now: float) -> None:
        step, self._now = (now - self._now) * (1 if self._is_lit else -_BACK), now
        self._place = min(max(self._place + step, 0.0), self._length)


def read_traces(path: Path) -> Array:
    """A row for each person: the share by which the pupil has narrowed, over 4 s of light."""
    sizes = 1 + np.genfromtxt(path, delimiter=",", skip_header=1)[:, 1:] / 100
    return 1 - sizes / sizes[:, :10].max(1, keepdims=True)


def traced(trace: Array, lag: float, scale: float = 1.0) -> Response:
    """Smoothing hid the traces' latency, so each starts `CLIP_LATENCY` after the light."""
    narrowing = trace[int(trace[:10].argmin()) : int(np.nanargmax(trace)) + 1]
    narrowing = narrowing[max(int(np.argmax(narrowing >= 0.01)) - 1, 0) :]
    times = np.arange(narrowing.size) * _TRACE_SECONDS / trace.size
    playhead = Playhead(CLIP_LATENCY + lag, times[-1])
    return lambda now, lit: scale * float(np.interp(playhead(now, lit), times, narrowing - narrowing[0]))


def replayed(
    frames: Sequence[Image], fps: float, lag: float, light: Callable[[], bool], rng: Generator
) -> Iterator[Image]:
    """A real constriction, which starts at the first of its `frames`. Each picture gets fresh noise."""
    playhead = Playhead(CLIP_LATENCY + lag, (len(frames) - 1) / fps)
    for number in itertools.count():
        image = frames[round(playhead(number / fps, light()) * fps)]
        yield np.clip(image + rng.normal(0, 1.5, image.shape), 0, 255).astype(np.uint8)


def forged(period: float, first: float, rng: Generator) -> Response:
    """A video's pupil, which narrows at fixed times."""
    reflex = Reflex.random(rng)
    return lambda now, _: reflex(now, now >= first and (now - first) % period < LightChallengeSpec().pulse)


def challenged(
    response: Response,
    rng: Generator,
    seconds: float,
    blinking: Callable[[float], bool] = lambda _: False,
    fps: float = 30,
) -> float:
    """When a pupil meets the challenge, from its sizes alone, with no pixels. Infinity if it does not."""
    challenge, light = Challenge(LightChallengeSpec()), Light(Random(int(rng.integers(2**32))))
    pupil = Pupil(rng.uniform(0.3, 0.5), rng, response, calm=True)
    seen_at = 0.0
    for now in np.arange(0, seconds, 1 / fps).tolist():
        size = pupil.size(now, light.is_on, is_shut := blinking(now)) + rng.normal(0, _NOISE)
        challenge.add(now, light.is_on, None if is_shut else size, is_shut)
        if challenge.progress(now) == 1:
            return now
        seen_at = seen_at if is_shut else now
        light.step(now, challenge.wish if now - seen_at <= LONGEST_BLINK else None, may_begin=not is_shut)
    return float("inf")
