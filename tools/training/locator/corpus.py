"""The simulated pictures that the locator learns from."""

from collections.abc import Iterator

import cv2
import numpy as np
from numpy.random import Generator

from appliance.core.arrays import Array
from appliance.datasets.parallel import in_processes
from appliance.iris.patch import sample
from appliance.iris.views import SMALLEST_RADIUS
from appliance.simulation import scenes
from appliance.simulation.streams import Stream
from appliance.simulation.texture import log_uniform
from appliance.wire.geometry import Circle, Ellipse

SIDE = 144
ABSENT, DOUBTFUL, SEEN = 0, 1, 2  # nothing is learned from a doubtful eye
_CHUNK = 100
_FAINTEST = 8  # grey levels
_EMPTY, _ATTACK, _CUT_OUT, _BLINKING = 0.22, 0.31, 0.35, 0.42  # running shares; the rest are open eyes
_DISC = np.array(
    [(u, v) for u in np.linspace(-1, 1, 12) for v in np.linspace(-1, 1, 12) if u * u + v * v < 1]
)


def draw_corpus(pictures: int, seed: int) -> Iterator[list[Array]]:
    """Chunks of it, which other processes draw ahead. Each is four arrays, with a row for each picture:

    the image (1, SIDE, SIDE); the opening and the glare (2, SIDE / 2, SIDE / 2); the outlines (2 eyes, pupil
    and iris, 5 terms); and the states (2 eyes).
    """
    jobs = [(seed, range(start, min(start + _CHUNK, pictures))) for start in range(0, pictures, _CHUNK)]
    return in_processes(_draw_chunk, jobs)


def _draw_chunk(job: tuple[int, range]) -> list[Array]:
    seed, numbers = job
    rows = [_labelled(_scene(Stream.LOCATOR.rng(seed, number))) for number in numbers]
    return [np.array(column) for column in zip(*rows, strict=True)]


def _scene(rng: Generator) -> scenes.Scene:
    shape, kind = (SIDE, SIDE), rng.random()
    if _EMPTY <= kind < _ATTACK or rng.random() < 0.62:  # framed for the outliner
        (x, y), r = rng.normal(SIDE / 2, 4, 2).tolist(), rng.uniform(30, 37)
    else:
        (x, y), r = rng.uniform(0.15 * SIDE, 0.85 * SIDE, 2).tolist(), log_uniform(rng, SMALLEST_RADIUS, 70)
    iris = Circle(x, y, r)
    if kind < _EMPTY:
        return scenes.empty_scene(shape, iris, rng)
    if kind < _ATTACK:
        return scenes.attack_scene(shape, iris, rng)
    if kind < _CUT_OUT:
        return scenes.cut_out_scene(shape, iris, rng)
    return scenes.eye_scene(shape, iris, rng, rng.uniform(0.05, 0.7) if kind < _BLINKING else None)


def _labelled(scene: scenes.Scene) -> tuple[Array, Array, Array, Array]:
    outlines, states = (
        np.tile(np.array([SIDE / 2, SIDE / 2, 30, 0, 0], np.float32), (2, 2, 1)),
        np.full(2, ABSENT),
    )
    for index, eye in enumerate(scene.eyes):
        outlines[index] = [outline.terms for outline in eye.ellipses]
        pupil, iris = (_share_open(scene, outline) for outline in eye.ellipses)
        is_seen = min(pupil, iris) > 0.17 and _has_pupil(scene, eye.ellipses[0])
        states[index] = SEEN if is_seen else DOUBTFUL if iris > 0.06 else ABSENT
    masks = [
        cv2.resize(mask, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        for mask in (scene.opening, scene.glare)
    ]
    return scene.image[None], np.array(masks), outlines, states


def _share_open(scene: scenes.Scene, outline: Ellipse) -> float:
    return float(sample(scene.opening, *outline.from_unit(*_DISC.T[:, None])).mean()) / 255


def _has_pupil(scene: scenes.Scene, pupil: Ellipse) -> bool:
    """A white or black picture of an eye shows none, and would teach the networks to see eyes in nothing."""
    return float(np.ptp(sample(scene.image, *pupil.from_unit(*1.5 * _DISC.T[:, None])))) > _FAINTEST
