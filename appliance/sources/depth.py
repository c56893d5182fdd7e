"""From 16-bit samples to 8. Sensors put 10 or 12 bits at either end of the 16, and seldom say which."""

import itertools
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np

from appliance.core.arrays import Array, Image
from appliance.errors import IrispadError

_DEPTHS = (8, 10, 12, 16)
_LOOK_AHEAD, _LONGEST_LOOK = 64, 1000  # pictures
# How much of full scale the lamp's glint reaches in nearly every picture of an eye. The share is higher for
# 12 bits, because a 16-bit picture at a twentieth of its exposure reaches 80% of the 12-bit range.
_WHITE = {8: 3 / 4, 10: 3 / 4, 12: 7 / 8, 16: 1 / 4}


def bits_in_use(grey: Array, least: int = 8) -> int:
    if grey.max() < 2**least:
        return least
    return _least_depth(_peak(grey), least)


def _peak(grey: Array) -> int:
    """The brightest sample. A median filter keeps a glint, but removes a hot pixel or a bad line."""
    return int(cv2.medianBlur(np.ascontiguousarray(grey), 3)[1:-1, 1:-1].max(initial=0))


def _least_depth(peak: int, least: int = 8) -> int:
    return next(bits for bits in (least, *_DEPTHS) if peak < 2**bits)


def _is_evident(peak: int) -> bool:
    """Whether only one depth is likely to give this brightest sample."""
    bits = _least_depth(peak)
    return peak == 0 or peak >= _WHITE[bits] * 2**bits


def to_8_bits(grey: Array, bits: int) -> Image:
    """Samples beyond the range of `bits` become white."""
    if grey.dtype == np.uint8:
        return grey
    shifted = grey >> (bits - 8)
    return np.minimum(shifted, 255, out=shifted).astype(np.uint8)


class Depth:
    """The `stated` depth, or the least that holds the pictures so far. It never falls, to avoid flicker."""

    def __init__(self, least: int = 8, stated: int | None = None) -> None:
        self.bits, self._stated = stated or least, stated

    @classmethod
    def of_file(cls, path: Path, greys: Iterable[Array], stated: int | None) -> "Depth":
        """Finds a file's depth, or refuses if it is ambiguous. It reads ahead, as a file may start dark."""
        if stated:
            return cls(stated=stated)
        peak, deep = 0, (grey for grey in itertools.islice(greys, _LONGEST_LOOK) if grey.dtype != np.uint8)
        for count, grey in enumerate(deep, 1):
            peak = max(peak, _peak(grey))
            if peak >= 2**14 or (count >= _LOOK_AHEAD and peak and _is_evident(peak)):
                break
        if not _is_evident(peak):
            fewest = max(8, peak.bit_length() + peak.bit_length() % 2)
            raise IrispadError(
                f"{path} has 16-bit samples that reach only {peak}, so it may be of {fewest} bits or dark",
                "Give the camera's depth as `bits` under [camera] or, except in `train`, with --bits N",
            )
        return cls(_least_depth(peak))

    def to_8_bits(self, grey: Array) -> Image:
        if not self._stated and grey.dtype != np.uint8:
            self.bits = bits_in_use(grey, self.bits)
        return to_8_bits(grey, self.bits)
