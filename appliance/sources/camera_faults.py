"""The ways in which a camera fails while it still seems to work."""

import zlib
from collections import deque

import numpy as np

from appliance.core.arrays import Image
from appliance.errors import IrispadError
from appliance.wire.messages import Fault

STALLED_AFTER = 1.0  # seconds
_FROZEN_AFTER = 1.0


class CameraFaultError(IrispadError):
    """Reopening may heal it."""

    def __init__(self, fault: Fault, cause: str, fix: str) -> None:
        super().__init__(cause, fix)
        self.fault = fault


class FreezeDetector:
    def __init__(self) -> None:
        self._recent: deque[int] = deque(maxlen=8)  # a stuck driver goes round its few buffers
        self._changed_at = 0.0

    def check(self, image: Image, now: float) -> None:
        digest = zlib.crc32(np.ascontiguousarray(image[::2]).data)
        # A sensor whose light is off may clip to one grey, and is none the worse for it.
        if digest not in self._recent or image.min() == image.max():
            self._recent.append(digest)
            self._changed_at = now
        elif now - self._changed_at > _FROZEN_AFTER:
            raise CameraFaultError(Fault.FROZEN, "the picture is frozen", "Check the camera and its driver")


class DriverClock:
    """After a pause, the driver's buffers hold old pictures, which must not be sent as new ones.

    Drivers stamp on clocks of their own, so a picture's age is its lag less the smallest recent lag.
    """

    def __init__(self) -> None:
        self._lags: deque[float] = deque(maxlen=300)
        self._stamp = 0.0

    def age(self, stamp: float, now: float) -> float:
        if stamp <= self._stamp:  # it stamps nothing, or has started again
            self._lags.clear()
        self._stamp = stamp
        self._lags.append(now - stamp)
        return self._lags[-1] - min(self._lags)
