"""The door's visible light, as an NIR camera sees it."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from appliance.core.arrays import Array
from appliance.simulation.labelled import LabelledImage
from appliance.simulation.texture import ramp

Light = Callable[[], bool]  # whether it is on now: a clip asks once for each frame


def no_light() -> bool:
    return False


class Glow:
    """What passes the camera's filter: a small step in exposure, and one more glint."""

    def __init__(self, eye: LabelledImage, rng: Generator) -> None:
        self._gain, self._area = rng.uniform(1.02, 1.12), eye.surroundings
        x, y = eye.close_up().xy
        distance = np.hypot(x - rng.normal(0, 0.25), y - rng.normal(0, 0.2))
        self._glint = rng.uniform(0.3, 0.9) * ramp(rng.uniform(0.025, 0.05) - distance, 0.04)

    def on(self, picture: Array, glint: bool = True) -> Array:
        lit = picture * self._gain
        if glint:
            lit[self._area] += self._glint
        return lit
