"""Notices a frozen feed."""

import cv2
import numpy as np

from appliance.core.arrays import Image
from appliance.decision.cue import Answer, Observation
from appliance.model.cues import RepeatsSpec
from appliance.wire.decision import Reason
from appliance.wire.geometry import Circle

_ACROSS = np.linspace(-0.9, 0.9, 24)


class RepeatsCue:
    """Vetoes a frame whose iris is nearly the same as in a recent frame.

    It compares only the iris, with a tolerance, because a frozen picture may be stamped or re-encoded.
    """

    def __init__(self, spec: RepeatsSpec) -> None:
        self._spec = spec
        self._shape: tuple[int, ...] = ()
        self._count = 0
        # A ring buffer, with a row for each frame: places in the image, and the greys there.
        self._places = np.zeros((spec.frames, _ACROSS.size**2), np.intp)
        self._greys = np.zeros(self._places.shape, np.uint8)

    def observe(self, seen: Observation) -> Answer:
        if boundaries := seen.analysis.boundaries:
            if self._seen_before(seen.image):
                return Answer(veto=Reason.REPEATED)
            self._remember(seen.image, boundaries.iris)
        return Answer()

    def _seen_before(self, image: Image) -> bool:
        if image.shape != self._shape:
            return False
        changes = cv2.absdiff(image.take(self._places[: self._count]), self._greys[: self._count])
        return bool(np.add.reduce(changes, 1, np.uint32).min() < self._spec.least_change * changes.shape[1])

    def _remember(self, image: Image, iris: Circle) -> None:
        if image.shape != self._shape:
            self._shape, self._count = image.shape, 0
        across = iris.r * _ACROSS
        rows, columns = (iris.y + across).astype(int), (iris.x + across).astype(int)
        places = np.ravel_multi_index((rows[:, None], columns), image.shape, mode="clip").ravel()
        row, self._count = self._count % self._spec.frames, self._count + 1
        self._places[row], self._greys[row] = places, image.take(places)
