#!/usr/bin/env python3
"""What the life cue alone lets in. Every usable frame is scored `bona_fide`, and the rest is the real door.

tools/measure_life.py real SAMPLES
tools/measure_life.py simulated --presentations 300
"""

import appliance.cli  # noqa: F401, I001  (first, so that the libraries load as they do in the command)

import argparse
import itertools
import math
import multiprocessing
import os
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache, partial
from multiprocessing.pool import Pool
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from appliance.analysis.analyser import Analyser
from appliance.analysis.findings import Analysis
from appliance.core.arrays import Image
from appliance.decision.locks import DEFAULT_LOCKOUT
from appliance.model.fitted_on import FittedOn
from appliance.model.folder import load_model
from appliance.runtime.choice import RuntimeSettings
from appliance.simulation import clips
from appliance.simulation.camera import Camera
from appliance.simulation.coverings import print_with_hole, textured_lens
from appliance.simulation.globe import Covering
from appliance.simulation.held import GRIPS, held
from appliance.simulation.labelled import LabelledImage
from appliance.simulation.motion import Film
from appliance.simulation.population import stranger
from appliance.simulation.streams import Stream
from appliance.simulation.texture import from_grey
from appliance.sources.opening import pictures_in, stills_in
from appliance.streams import StreamJudge
from appliance.wire.decision import Decision
from appliance.wire.frame import Frame

Video = Iterable[tuple[float, Image]]  # each frame with its time in seconds
Clip = list[tuple[float, Image]]
RATES = (5, 10, 15, 30)  # frames a second, in turn
SECONDS = 10  # of a simulated presentation
WINDOW, EVERY = 3.0, 0.5  # seconds of a real clip
HOLES = (0.1, 0.2, 0.3)  # in iris radii, wider than the pupil
LENSES = 6  # for each real constriction
CASES = ("held_flat", "held_flexed", "pupil_in_hole", "two_prints", "flat_vibrating", "wide_hole")
SWAPPED = "picture_after_life"
ONE_CORE = RuntimeSettings("onnxruntime", threads=1)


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
    door = StreamJudge(analyser(), DEFAULT_LOCKOUT)
    return ((frame.stream_time, door.judge(frame)) for frame in _frames(video))


def _frames(video: Video) -> Iterator[Frame]:
    for number, (at, image) in enumerate(video):
        yield Frame.of(image, source="a", run="a", sequence=number, live=False, stream_time=at, sent_at=0)


class Lamp:
    """A simulated eye's light, which does what the last decision asked."""

    is_on = False

    def __call__(self) -> bool:
        return self.is_on


class Outcome(NamedTuple):
    wait: float  # seconds to the first accepted frame, or infinity
    life_after: float  # the same until life was shown
    usable: bool  # in at least half of the frames until then


def present(video: Video, lamp: Lamp | None = None) -> Outcome:
    wait, life_after, scored = math.inf, math.inf, []
    for seconds, decision in decisions(video):
        scored.append(decision.score is not None)
        if lamp:
            lamp.is_on = decision.light
        if decision.presentation and decision.presentation.life and decision.presentation.life.shown:
            life_after = min(life_after, seconds)
        if decision.accepted:
            wait = seconds
            break
    return Outcome(wait, life_after, 2 * sum(scored) >= len(scored))


def filmed(images: Iterable[Image], fps: float, seconds: float) -> Video:
    return zip(np.arange(0, seconds, 1 / fps).tolist(), images, strict=False)


def print_attacks(name: str, outcomes: list[Outcome]) -> None:
    accepted, usable = sum(each.wait < math.inf for each in outcomes), sum(each.usable for each in outcomes)
    print(f"{name:<40} accepted {accepted} of {len(outcomes)} ({usable} usable)", flush=True)


def print_people(name: str, outcomes: list[Outcome], limits: tuple[float, ...] = (1, 2, 3)) -> None:
    waits = np.array([each.wait for each in outcomes])
    within = ", ".join(f"{(waits <= limit).sum()} in {limit:g} s" for limit in limits)
    usable = sum(each.usable for each in outcomes)
    print(
        f"{name:<40} of {waits.size} ({usable} usable): {within}; median {np.median(waits):.2f} s", flush=True
    )


def real(samples: Path) -> None:
    for name in CASES:
        print_attacks(name, [present(read(next((samples / "cases").glob(f"{name}.*"))))])

    constrictions = []
    for path in sorted((samples / "clips").iterdir()):
        clip = read(path)
        seen = [decision for _, decision in decisions(clip)]
        print_people(path.stem, [present(window) for window in _windows(clip, seen)])
        for onset in _onsets(clip, seen):
            constrictions.append(_cut(clip, onset, 2))
            print(
                f"  constriction at {onset:.2f} s: life after {present(constrictions[-1]).life_after:.2f} s"
            )
        _print_cost(clip)

    for wider in HOLES:
        covered = [_covered(each, partial(print_with_hole, wider=wider)) for each in constrictions]
        print_attacks(f"constrictions, hole {wider} wider", list(map(present, covered)))
    lenses = [partial(textured_lens, rng=Stream.TEST.rng(seed)) for seed in range(LENSES)]
    covered = list(itertools.starmap(_covered, itertools.product(constrictions, lenses)))
    print_attacks("constrictions, lens", list(map(present, covered)))

    paths = [*stills_in(samples / "stills"), *stills_in(samples / "post_mortem"), samples / "cases/discs.png"]
    stills = [_labelled(picture.image) for path in paths for picture in pictures_in(path)]
    for number, grip in enumerate(GRIPS):
        rng = Stream.TEST.rng(number)
        shown = [present(filmed(held(still, rng, grip, 15), 15, SECONDS)) for still in stills if still]
        print_attacks(f"stills, {grip}", shown + [Outcome(math.inf, math.inf, False)] * stills.count(None))


def read(path: Path) -> Clip:
    return [(picture.time, picture.image) for picture in pictures_in(path)]


def _cut(clip: Clip, start: float, seconds: float) -> Clip:
    return [(at - start, image) for at, image in clip if start <= at <= start + seconds]


def _labelled(image: Image) -> LabelledImage | None:
    boundaries = analyser().inspector.inspect(image).boundaries
    return LabelledImage(image, boundaries) if boundaries else None


def _windows(clip: Clip, seen: list[Decision]) -> Iterator[Clip]:
    """Those with a usable eye in at least half of their frames."""
    times, usable = np.array([at for at, _ in clip]), np.array([each.score is not None for each in seen])
    for start in np.arange(0, times[-1] - WINDOW, EVERY).tolist():
        if usable[(times >= start) & (times <= start + WINDOW)].mean() >= 0.5:
            yield _cut(clip, start, WINDOW)


def _onsets(clip: Clip, seen: list[Decision]) -> Iterator[float]:
    """When the pupil starts to lose 5% of the iris radius a second, for a second, with no blink near."""
    blinks = np.array([at for (at, _), each in zip(clip, seen, strict=True) if not each.iris])
    unit = np.median([each.iris.r for each in seen if each.iris])
    times, sizes = np.array(
        [
            (at, each.pupil.r / unit)
            for (at, _), each in zip(clip, seen, strict=True)
            if each.pupil and each.score is not None
        ]
    ).T
    free_from, ahead = 0.0, np.linspace(0.2, 1, 5)
    for start, size in zip(times.tolist(), sizes, strict=True):
        lost = size - np.interp(start + ahead, times, sizes)
        if start >= free_from and all(lost >= 0.05 * ahead) and not any(abs(blinks - start) < 0.7):
            free_from = start + 1.5
            yield start


def _covered(clip: Clip, covering: Callable[[LabelledImage], Covering]) -> Video:
    """The covering is made for the first frame, and then follows the iris."""
    if not (first := _labelled(clip[0][1])):
        return
    layers, start = np.dstack(covering(first)), first.boundaries.iris
    film = Film(first.image.shape, Stream.TEST.rng(0))
    for (at, image), (_, decision) in zip(clip, decisions(clip), strict=True):
        iris = decision.iris or start
        ink, clear = cv2.split(film.warp(layers, film.points - complex(iris.x - start.x, iris.y - start.y)))
        yield at, film.expose(ink + clear * from_grey(image))


def _print_cost(clip: Clip) -> None:
    """In CPU time, frame by frame beside a door without the cue."""
    doors = [StreamJudge(analyser(timed=True, life=life), DEFAULT_LOCKOUT) for life in (False, True)]
    spent = np.zeros(2)
    for number, frame in enumerate(_frames(clip)):
        for which in (number % 2, 1 - number % 2):  # whichever goes second finds the caches warm
            start = time.process_time()
            doors[which].judge(frame)
            spent[which] += 1000 * (time.process_time() - start)
    rest, whole = spent / len(clip)
    print(f"  cost: {whole - rest:.2f} ms a frame, on top of {rest:.2f}: {whole / rest - 1:.0%}")


def simulated(kinds: list[str], presentations: int, seed: int, pool: Pool) -> None:
    for kind in kinds:
        if kind == SWAPPED:
            seconds = pool.map(partial(_outlives, seed), range(presentations))
            print(
                f"{kind:<40} accepted for {np.median(seconds):.2f} s, at most {max(seconds):.2f}", flush=True
            )
            continue
        outcomes, sizes = zip(*pool.map(partial(_simulate, kind, seed), range(presentations), 4), strict=True)
        if kind in PEOPLE:
            print_people(kind, list(outcomes), (1, 1.5, 3, SECONDS))
            for first, fps in enumerate(RATES[:presentations]):
                print_people(
                    f"  at {fps} frames a second", list(outcomes[first :: len(RATES)]), (1, 1.5, 3, SECONDS)
                )
            continue
        print_attacks(kind, list(outcomes))
        if kind in COVERED:
            for low, high in itertools.pairwise((0, 0.15, 0.3, 0.45, 1)):
                some = [each for each, size in zip(outcomes, sizes, strict=True) if low <= size < high]
                print_attacks(f"  that hides {low:.0%} to {high:.0%} of the iris", some)


def _outlives(seed: int, number: int) -> float:
    """Seconds for which a living eye's last frame, held up as a picture, is still accepted."""
    rng, fps = Stream.TEST.rng(seed, SECONDS, number), RATES[number % len(RATES)]
    clip = list(filmed(clips.visitor(rng, _tight_camera(rng), fps), fps, rng.uniform(1, 3)))
    swapped_at, last = clip[-1]
    if picture := _labelled(last):
        clip += [
            (swapped_at + 1 / fps + at, image) for at, image in filmed(held(picture, rng, fps=fps), fps, 4)
        ]
    return max([0, *(at - swapped_at for at, decision in decisions(clip) if decision.accepted)])


def _tight_camera(rng: Generator) -> Camera:
    camera = Camera.random(rng)
    side = int(3.4 * camera.iris_radius)
    return replace(camera, width=side, height=side)


def _simulate(kind: str, seed: int, number: int) -> tuple[Outcome, float]:
    """A new person before a new camera. Also gives the share of the iris that a covering hides."""
    rng, fps, lamp = Stream.TEST.rng(seed, SECONDS, number), RATES[number % len(RATES)], Lamp()
    if kind in GRIPS:
        return present(filmed(held(stranger(rng), rng, kind, fps, light=lamp), fps, SECONDS), lamp), 0
    hidden = []

    def behind(eye: LabelledImage) -> Covering:
        covering = COVERED[kind](eye, rng)
        hidden.append(1 - float(covering.clear[(eye.past_pupil > 0) & (eye.radius < 1)].mean()))
        return covering

    visitor = partial(clips.visitor, rng, _tight_camera(rng), fps, calm=True)
    images = visitor(light=lamp, behind=behind) if kind in COVERED else PEOPLE[kind](visitor, lamp)
    return present(filmed(images, fps, SECONDS), lamp), sum(hidden)


PEOPLE: dict[str, Callable[[Callable[..., Iterator[Image]], Lamp], Iterator[Image]]] = {
    "calm": lambda visitor, _: visitor(),
    "lively": lambda visitor, _: visitor(calm=False),
    "prompted": lambda visitor, _: visitor(blinking=lambda seconds: 1.5 <= seconds < 2.5),
    "lit": lambda visitor, lamp: visitor(light=lamp),
}
COVERED: dict[str, Callable[[LabelledImage, Generator], Covering]] = {
    **{f"hole_{wider}": lambda eye, _, wider=wider: print_with_hole(eye, wider) for wider in HOLES},
    "lens": textured_lens,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("real").add_argument("samples", type=Path)
    options, every_kind = commands.add_parser("simulated"), [*PEOPLE, *GRIPS, *COVERED, SWAPPED]
    options.add_argument("--presentations", type=int, default=300, help="of each kind")
    options.add_argument("--kinds", nargs="+", choices=every_kind, default=every_kind)
    options.add_argument("--seed", type=int, default=0)
    options.add_argument("--processes", type=int, default=len(os.sched_getaffinity(0)))
    arguments = parser.parse_args()
    if arguments.command == "real":
        real(arguments.samples)
    else:
        with multiprocessing.get_context("spawn").Pool(arguments.processes) as processes:
            simulated(arguments.kinds, arguments.presentations, arguments.seed, processes)
