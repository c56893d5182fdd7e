#!/usr/bin/env python3
"""How soon people get in with the light, and who meets its challenge. No real lamp is involved.

python -m tools.measure_light SAMPLES --people 1000

Every usable frame is scored `bona_fide`, and the rest is the real door. The fakes that meet the light are in
tools/measure_life.py.
"""

import appliance.cli  # noqa: F401, I001  (first, so that the libraries load as they do in the command)

import argparse
import itertools
import math
import multiprocessing
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np

from appliance.core.arrays import Array, Image
from appliance.model.folder import load_model
from appliance.runtime.choice import RuntimeSettings
from appliance.simulation import clips
from appliance.simulation.camera import Camera
from appliance.simulation.light import Light
from appliance.simulation.living import blinks
from appliance.simulation.streams import Stream
from appliance.sources.opening import pictures_in
from appliance.streams import StreamJudge
from appliance.wire.frame import Frame
from tools.closed_loop import challenged, forged, read_traces, replayed, traced
from tools.measure_life import Fooled, Lamp, analyser

FPS = 30
LAGS = (0.03, 0.15)  # seconds, in the lamp and the camera
REFLEXES = (("three_reflexes", 393), ("three_reflexes", 645), ("light_reflex", 47), ("close_up", 100))
PERIODS = (0.5, 1.1, 1.6, 2.0)  # seconds between a forger's constrictions
_CAMERA = replace(Camera(), width=340, height=340)  # the door's, cut to the eye to save time


@cache
def _challenging() -> Fooled:
    model = replace(load_model().with_light_challenge(), fitted_on=analyser().model.fitted_on)
    return Fooled(model, RuntimeSettings("onnxruntime", threads=1))


def wait_of(film: Callable[[Light], Iterator[Image]], fps: float, seconds: float, challenge: bool) -> float:
    """Seconds to the first accepted frame, or infinity. The light does what the last decision asked."""
    door, lamp = StreamJudge(_challenging() if challenge else analyser()), Lamp()
    for number, image in enumerate(itertools.islice(film(lamp), round(seconds * fps) + 1)):
        at = number / fps
        frame = Frame.of(image, source="a", run="a", sequence=number, live=False, stream_time=at, sent_at=0)
        if (decision := door.judge(frame)).accepted:
            return at
        lamp.is_on = decision.light
    return math.inf


def show(name: str, waits: Sequence[float], limits: Sequence[float]) -> None:
    within = ", ".join(f"{sum(wait <= limit + 1e-6 for wait in waits)} in {limit:g} s" for limit in limits)
    print(f"{name:<44} of {len(waits)}: {within}; median {np.median(waits):.2f} s", flush=True)


def real(samples: Path) -> None:
    for name, onset in REFLEXES:
        pictures = list(itertools.islice(pictures_in(samples / f"clips/{name}.mp4"), onset, onset + FPS + 1))
        fps = (len(pictures) - 1) / (pictures[-1].time - pictures[0].time)
        frames = [each.image for each in pictures[: round(fps) + 1]]
        for lag in LAGS:
            wait = wait_of(partial(replayed, frames, fps, lag, rng=Stream.TEST.rng(0)), fps, 10, False)
            print(f"{name} from frame {onset}, lag {lag} s: accepted after {wait:.2f} s", flush=True)


def person(traces: Array, scale: float, blinking: bool, challenge: bool, number: int) -> float:
    rng = Stream.TEST.rng(28, number)
    response = traced(traces[number % len(traces)], rng.uniform(*LAGS), scale)
    lids = None if blinking else lambda _: False

    def film(light: Light) -> Iterator[Image]:
        return clips.visitor(rng, _CAMERA, FPS, lids, light=light, response=response, calm=True)

    return wait_of(film, FPS, 10 if challenge else 3, challenge)


def person_by_size(traces: Array, blinking: bool, number: int) -> float:
    rng = Stream.TEST.rng(28, number)
    response = traced(traces[number % len(traces)], rng.uniform(0, 0.2))
    return challenged(response, rng, 10, blinks(rng) if blinking else lambda _: False)


def video_by_size(period: float, number: int) -> float:
    """It plays until the light has given all its pulses."""
    rng = Stream.TEST.rng(29, number)
    return challenged(forged(period, rng.uniform(0.2, 0.8), rng), rng, 16, fps=15)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("samples", type=Path)
    parser.add_argument("--people", type=int, default=1000, help="the slower trials take a tenth or a fifth")
    parser.add_argument("--parts", nargs="+", default=["real", "light", "challenge", "videos"])
    parser.add_argument("--processes", type=int, default=len(os.sched_getaffinity(0)))
    options = parser.parse_args()
    traces, count = read_traces(options.samples / "traces/reflex_123_people.csv"), options.people
    soon, challenged_for = (1, 1.5, 3), (6, 10)
    trials: dict[str, list[tuple[str, Callable[[int], float], int, Sequence[float]]]] = {
        "light": [
            ("people", partial(person, traces, 1, False, False), count, soon),
            ("people who blink", partial(person, traces, 1, True, False), count // 5, soon),
            ("half the reflex", partial(person, traces, 0.5, False, False), count // 5, soon),
            ("a fifth of the reflex", partial(person, traces, 0.2, False, False), count // 5, soon),
        ],
        "challenge": [
            ("challenged people", partial(person, traces, 1, False, True), count // 10, challenged_for),
            ("  by pupil size alone", partial(person_by_size, traces, False), count // 2, challenged_for),
            ("  and blinking", partial(person_by_size, traces, True), count // 2, challenged_for),
        ],
        "videos": [
            (f"videos that narrow every {period} s", partial(video_by_size, period), count // 2, (6, 16))
            for period in PERIODS
        ],
    }
    if "real" in options.parts:
        real(options.samples)
    with multiprocessing.get_context("spawn").Pool(options.processes) as pool:
        for name, trial, number, limits in (each for part in options.parts for each in trials.get(part, [])):
            show(name, pool.map(trial, range(number), 8), limits)


if __name__ == "__main__":
    main()
