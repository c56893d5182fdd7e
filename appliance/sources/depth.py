"""From 16-bit samples to 8. Sensors put 10 or 12 bits at either end of the 16, and seldom say which."""

import itertools
from collections.abc import Callable, Iterable

import cv2
import numpy as np

from appliance.core.arrays import Array, Image

_DEPTHS = (8, 10, 12, 16)
_LOOK_AHEAD = 64  # pictures


def bits_in_use(grey: Array, least: int = 8) -> int:
    if grey.max() < 2**least:
        return least
    # The median filter keeps a glint, and removes a hot pixel, a bad column or a first row of metadata.
    peak = cv2.medianBlur(np.ascontiguousarray(grey), 3)[1:-1, 1:-1].max(initial=0)
    return next(bits for bits in (least, *_DEPTHS) if peak < 2**bits)


def to_8_bits(grey: Array, bits: int) -> Image:
    """Whatever lies above those bits is white."""
    if grey.dtype == np.uint8:
        return grey
    shifted = grey >> (bits - 8)
    return np.minimum(shifted, 255, out=shifted).astype(np.uint8)


class Depth:
    """The `stated` depth, or the least that holds the pictures so far. It never falls, so nothing flickers.

    A file can be read `ahead`, so that it may start in the dark.
    """

    def __init__(
        self, least: int = 8, stated: int | None = None, ahead: Callable[[], Iterable[Array]] = tuple
    ) -> None:
        self.bits, self._stated, self._ahead = stated or least, stated, ahead

    def to_8_bits(self, grey: Array) -> Image:
        if not self._stated and grey.dtype != np.uint8:
            for each in itertools.chain([grey], itertools.islice(self._ahead(), _LOOK_AHEAD)):
                self.bits = bits_in_use(each, self.bits)
            self._ahead = tuple
        return to_8_bits(grey, self.bits)
