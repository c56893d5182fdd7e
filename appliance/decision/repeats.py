"""Notices a frozen feed."""

import cv2
import numpy as np

from appliance.analysis.findings import Analysis
from appliance.core.arrays import Image
from appliance.wire.decision import Reason
from appliance.wire.frame import Frame
from appliance.wire.geometry import Circle

_REMEMBERED = 32  # frames: a stuck driver goes round its few buffers
_ACROSS = np.linspace(-0.9, 0.9, 24)
_LEAST_CHANGE = 0.25  # mean grey levels: below any sensor's noise, above what re-encoding a still adds


class Repeats:
    """Looks at the iris alone, and not for equality, since a frozen picture may be stamped or re-encoded."""

    def __init__(self) -> None:
        self._shape: tuple[int, ...] = ()
        self._count = 0
        self._ahead: tuple[Analysis | None, bool] = None, False
        # A ring, with a row for each frame: places in the image, and the greys there.
        self._places = np.zeros((_REMEMBERED, _ACROSS.size**2), np.intp)
        self._greys = np.zeros(self._places.shape, np.uint8)

    def look_ahead(self, frame: Frame, analysis: Analysis) -> None:
        self._ahead = analysis, self._seen_before(frame.image)

    def observe(self, frame: Frame, analysis: Analysis) -> Reason | None:
        if analysis.boundaries is None:
            return None
        if self._ahead[0] is not analysis:
            self.look_ahead(frame, analysis)
        if self._ahead[1]:
            return Reason.REPEATED
        self._remember(frame.image, analysis.boundaries.iris)
        return None

    def _seen_before(self, image: Image) -> bool:
        if image.shape != self._shape:
            return False
        changes = cv2.absdiff(image.take(self._places[: self._count]), self._greys[: self._count])
        return bool(np.add.reduce(changes, 1, np.uint32).min() < _LEAST_CHANGE * changes.shape[1])

    def _remember(self, image: Image, iris: Circle) -> None:
        if image.shape != self._shape:
            self._shape, self._count = image.shape, 0
        across = iris.r * _ACROSS
        rows, columns = (iris.y + across).astype(int), (iris.x + across).astype(int)
        places = np.ravel_multi_index((rows[:, None], columns), image.shape, mode="clip").ravel()
        row, self._count = self._count % _REMEMBERED, self._count + 1
        self._places[row], self._greys[row] = places, image.take(places)
