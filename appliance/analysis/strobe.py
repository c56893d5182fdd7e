"""Some cameras switch their illuminator off between frames, to spare the eye or to measure daylight."""

import math

import cv2

from appliance.core.arrays import Image

_UNLIT = 0.5  # of the lit frame's mean grey
_STRIDE = 8  # pixels between those that are averaged


class Strobe:
    """An unlit frame is far darker than a lit one just before it. Times are seconds into one `run`."""

    def __init__(self) -> None:
        self._run, self._lit_at, self._grey = "", -math.inf, 0.0

    def lit(self, grey: float, time: float, run: str = "") -> None:
        self._run, self._lit_at, self._grey = run, time, grey

    def is_off(self, grey: float, time: float, longest: float, run: str = "") -> bool:
        """Whether this frame is unlit. Darkness for over `longest` seconds counts as an ordinary view."""
        recent = run == self._run and 0 <= time - self._lit_at <= longest
        return recent and grey < _UNLIT * self._grey


def mean_grey(image: Image) -> float:
    return cv2.mean(image[::_STRIDE, ::_STRIDE])[0]
