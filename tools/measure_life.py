#!/usr/bin/env python3
"""What the life cue alone lets in. Every usable frame is scored `bona_fide`, and the rest is the real door.

tools/measure_life.py real SAMPLES
tools/measure_life.py simulated --presentations 1000
"""

import appliance.cli  # noqa: F401, I001  (first, so that the libraries load as they do in the command)

import argparse
import math
import multiprocessing
import os
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache, partial
from multiprocessing.pool import Pool
from pathlib import Path
from typing import NamedTuple

import numpy as np

from appliance.analysis.analyser import Analyser
from appliance.analysis.findings import Analysis
from appliance.core.arrays import Image
from appliance.decision.session import Session
from appliance.model.folder import load_model
from appliance.model.fitted_on import FittedOn
from appliance.runtime.choice import RuntimeSettings
from appliance.simulation import clips
from appliance.simulation.camera import Camera
from appliance.simulation.held import GRIPS, held
from appliance.simulation.labelled import LabelledImage
from appliance.simulation.lenses import render_lens
from appliance.simulation.population import stranger
from appliance.simulation.streams import Stream
from appliance.sources.opening import pictures_in, stills_in
from appliance.wire.decision import Decision
from appliance.wire.frame import Frame

Video = Iterable[tuple[float, Image]]  # each frame with its time in seconds
RATES = (5, 10, 15, 30)  # frames a second, in turn
WINDOW, EVERY = 3.0, 0.5  # seconds of a real clip
ONE_CORE = RuntimeSettings("onnxruntime", threads=1)
LENSES = 4  # for each clip


class Fooled(Analyser):
    """A model that no texture makes suspicious."""

    def _score(self, image: Image, analysis: Analysis) -> float:
        return 0.0


class Timed(Analyser):
    """The same, but it does the work."""

    def _score(self, image: Image, analysis: Analysis) -> float:
        super()._score(image, analysis)
        return 0.0


@cache
def analyser(timed: bool = False, life: bool = True) -> Analyser:
    fitted_on = FittedOn(people=0, frames=0, real_attack_frames=0, thin=True, frame_sizes=())
    return (Timed if timed else Fooled)(
        replace(load_model().needing_life(life), fitted_on=fitted_on), ONE_CORE
    )


def decisions(video: Video) -> Iterator[tuple[float, Decision]]:
    session = Session(analyser())
    return ((frame.stream_time, session.judge(frame)) for frame in _frames(video))


def _frames(video: Video) -> Iterator[Frame]:
    for number, (at, image) in enumerate(video):
        yield Frame.of(image, source="a", run="a", sequence=number, live=False, stream_time=at, sent_at=0)


class Outcome(NamedTuple):
    wait: float  # seconds to the first accepted frame, or infinity
    progress: float  # the most that the cue reached
    usable: bool  # in at least half of the frames until then


def present(video: Video) -> Outcome:
    wait, progress, scored = math.inf, 0.0, []
    for seconds, decision in decisions(video):
        scored.append(decision.score is not None)
        if decision.presentation and decision.presentation.life:
            progress = max(progress, decision.presentation.life.progress)
        if decision.accepted:
            wait = seconds
            break
    return Outcome(wait, progress, 2 * sum(scored) >= len(scored))


def filmed(images: Iterable[Image], fps: float, seconds: float) -> Video:
    return zip(np.arange(0, seconds, 1 / fps).tolist(), images, strict=False)


def print_attacks(name: str, outcomes: list[Outcome]) -> None:
    accepted, usable = sum(each.wait < math.inf for each in outcomes), sum(each.usable for each in outcomes)
    nearest = sorted((each.progress for each in outcomes if each.wait == math.inf), reverse=True)[:3]
    print(
        f"{name:<32} accepted {accepted} of {len(outcomes)} ({usable} usable); nearest {nearest}", flush=True
    )


def print_people(name: str, outcomes: list[Outcome], limits: tuple[float, ...] = (1, 2, 3)) -> None:
    waits = np.array([each.wait for each in outcomes])
    within = ", ".join(f"{(waits <= limit).sum()} in {limit:g} s" for limit in limits)
    usable = sum(each.usable for each in outcomes)
    print(
        f"{name:<32} of {waits.size} ({usable} usable): {within}; median {np.median(waits):.2f} s", flush=True
    )


def real(samples: Path) -> None:
    for name in ("held_flat", "held_flexed", "pupil_in_hole"):
        print_attacks(name, [present(read(samples / f"cases/{name}.mp4"))])
    paths = [*stills_in(samples / "stills"), *stills_in(samples / "post_mortem"), samples / "cases/discs.png"]
    stills = [_labelled(picture.image) for path in paths for picture in pictures_in(path)]
    for number, grip in enumerate(GRIPS):
        rng = Stream.TEST.rng(number)
        shown = [present(filmed(held(still, rng, grip, 15), 15, 10)) for still in stills if still]
        print_attacks(f"stills, {grip}", shown + [Outcome(math.inf, 0, False)] * stills.count(None))

    every: list[Outcome] = []
    for path in sorted((samples / "clips").iterdir()):
        video = read(path)
        outcomes = [present(window) for window in _windows(video)]
        every += outcomes
        print_people(path.stem, outcomes)
        print_attacks("  behind a lens", [present(_with_lens(video, seed)) for seed in range(LENSES)])
        _print_cost(video)
    print_people("all windows", every)


def read(path: Path) -> list[tuple[float, Image]]:
    return [(picture.time, picture.image) for picture in pictures_in(path)]


def _labelled(image: Image) -> LabelledImage | None:
    boundaries = analyser().inspector.inspect(image).boundaries
    return LabelledImage(image, boundaries) if boundaries else None


def _windows(video: list[tuple[float, Image]]) -> Iterator[Video]:
    """Those with a usable eye in at least half of their frames."""
    times, usable = np.array([(seconds, each.score is not None) for seconds, each in decisions(video)]).T
    for start in np.arange(0, times[-1] - WINDOW, EVERY):
        inside = np.flatnonzero((times >= start) & (times <= start + WINDOW))
        if usable[inside].mean() >= 0.5:
            yield [(times[index] - start, video[index][1]) for index in inside]


def _with_lens(video: Video, seed: int) -> Video:
    """The same lens in every frame, for at most 10 s of a usable eye."""
    images = dict(video)
    usable = [(at, each.boundaries) for at, each in decisions(video) if each.score is not None]
    for seconds, boundaries in usable:
        if boundaries and seconds < usable[0][0] + 10:
            yield (
                seconds,
                render_lens(LabelledImage(images[seconds], boundaries), Stream.TEST.rng(seed)).image,
            )


def _print_cost(video: Video) -> None:
    """In CPU time, frame by frame beside a session without the cue."""
    sessions, spent = [Session(analyser(timed=True, life=life)) for life in (False, True)], np.zeros(2)
    for number, frame in enumerate(_frames(video)):
        for which in (number % 2, 1 - number % 2):  # whichever goes second finds the caches warm
            start = time.process_time()
            sessions[which].judge(frame)
            spent[which] += 1000 * (time.process_time() - start)
    rest, whole = spent / (number + 1)
    print(f"{'  cost':<32} {whole - rest:.2f} ms a frame, on top of {rest:.2f}: {whole / rest - 1:.0%}")


def simulated(presentations: int, seed: int, pool: Pool) -> None:
    def run(kind: str, count: int, seconds: float) -> list[Outcome]:
        return pool.map(partial(_simulate, kind, seconds, seed), range(count), chunksize=2)

    people = run(clips.LIVE, presentations, 10)
    print_people("people", people, (1, 2, 3, 10))
    for first, fps in enumerate(RATES[: len(people)]):
        print_people(f"  at {fps} frames a second", people[first :: len(RATES)], (1, 2, 3, 10))
    for count, seconds in ((presentations, 10), (max(presentations // 10, 1), 30)):
        for grip in GRIPS:
            print_attacks(f"{grip}, {seconds} s", run(grip, count, seconds))


def _simulate(kind: str, seconds: float, seed: int, number: int) -> Outcome:
    """A new person before a new camera."""
    rng, fps = Stream.TEST.rng(seed, int(seconds), number), RATES[number % len(RATES)]
    if kind != clips.LIVE:
        return present(filmed(held(stranger(rng), rng, kind, fps), fps, seconds))
    camera = Camera.random(rng)
    side = int(3.4 * camera.iris_radius)
    return present(filmed(clips.visitor(rng, replace(camera, width=side, height=side), fps), fps, seconds))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    kinds = parser.add_subparsers(dest="kind", required=True)
    kinds.add_parser("real").add_argument("samples", type=Path)
    options = kinds.add_parser("simulated")
    options.add_argument("--presentations", type=int, default=1000, help="of each kind")
    options.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    if arguments.kind == "real":
        real(arguments.samples)
    else:
        with multiprocessing.get_context("spawn").Pool(len(os.sched_getaffinity(0))) as processes:
            simulated(arguments.presentations, arguments.seed, processes)
