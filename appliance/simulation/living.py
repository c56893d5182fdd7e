"""A drawn eye, brought to life: its pupil moves, its iris stretches, and it looks about and blinks."""

import itertools
import math
from collections.abc import Callable, Iterator

from numpy.random import Generator

from appliance.core.arrays import Image
from appliance.simulation.globe import EYEBALL, Covering, Globe
from appliance.simulation.labelled import LabelledImage
from appliance.simulation.light import Glow, Light, no_light
from appliance.simulation.motion import Drift, Film, denoised
from appliance.simulation.pupil import Pupil, Response

_FIXATION = 0.5  # mean seconds between two saccades
_SACCADE, _GLANCE = 0.009, 0.07  # deviations in radians: while looking at the camera, and away from it
_GLANCES = 0.15  # their share of the saccades


def living(
    eye: LabelledImage,
    shut: Image,
    rng: Generator,
    blinking: Callable[[float], bool] = lambda _: False,
    fps: float = 30,
    *,
    light: Light = no_light,
    response: Response | None = None,
    calm: bool = False,
    covering: Covering | None = None,
) -> Iterator[Image]:
    """Its frames, without end. It is `shut` at the times when it is `blinking`.

    The pupil answers the `light` by its `response`, or by a reflex of its own. A `calm` one makes no large
    move without cause.
    """
    iris, lids = eye.boundaries.iris, denoised(shut)
    centre, globe, film = complex(iris.x, iris.y), Globe(eye, rng, covering), Film(eye.image.shape, rng)
    pupil, glow = Pupil(eye.boundaries.dilation, rng, response, calm), Glow(eye, rng)
    head = Drift(rng, (0.04, 0.04, 0.008, 0.005), hertz=(0.1, 0.6))
    gaze, next_saccade = 0j, 0.0
    for seconds in (number / fps for number in itertools.count()):
        if seconds >= next_saccade:
            gaze = complex(*rng.normal(0, _GLANCE if rng.random() < _GLANCES else _SACCADE, 2))
            next_saccade = seconds + rng.exponential(_FIXATION)
        lit, closed = light(), blinking(seconds)
        dilation = pupil.size(seconds, lit, closed)
        picture = lids if closed else globe.moved(dilation, gaze)
        if lit:
            picture = glow.on(picture, glint=not closed)
        shift, turn = head(seconds).view(complex)
        shift -= 1j * EYEBALL * math.sin(gaze.imag)  # the lids go up and down with the eye
        yield film.expose(film.warp(picture, film.points + shift * iris.r + (film.points - centre) * turn))


def blinks(rng: Generator, every: float = 4.0, lasting: float = 0.15) -> Callable[[float], bool]:
    """A person's own pace, for `living`."""
    period = every * rng.uniform(0.6, 1.5)
    phase = rng.uniform(0, period)
    return lambda seconds: (seconds + phase) % period < lasting
