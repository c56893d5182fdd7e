"""Notices a frozen feed."""

from collections import deque

import numpy as np

from appliance.wire.frame import Array, Image
from appliance.wire.geometry import Circle

_REMEMBERED = 32  # frames: a stuck driver goes round its few buffers
_ACROSS = np.linspace(-0.9, 0.9, 24)
_LEAST_CHANGE = 0.25  # mean grey levels: below any sensor's noise, above what re-encoding a still adds


class Repeats:
    """Looks at the iris alone, and not for equality, since a frozen picture may be stamped or re-encoded."""

    def __init__(self) -> None:
        self._shape: tuple[int, ...] = ()
        self._samples: deque[tuple[Array, Array]] = deque(maxlen=_REMEMBERED)  # places, and the greys there

    def seen_before(self, image: Image, iris: Circle) -> bool:
        if image.shape != self._shape:
            self._shape = image.shape
            self._samples.clear()
        if self._samples:
            places, greys = (np.array(column) for column in zip(*self._samples, strict=True))
            if np.abs(image.take(places) - greys).mean(axis=1).min() < _LEAST_CHANGE:
                return True
        rows, columns = ((centre + iris.r * _ACROSS).astype(int) for centre in (iris.y, iris.x))
        places = np.ravel_multi_index(np.ix_(rows, columns), image.shape, mode="clip").ravel()
        self._samples.append((places, image.take(places).astype(np.int16)))
        return False
