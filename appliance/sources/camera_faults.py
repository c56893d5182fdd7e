"""The ways in which a camera fails while it still seems to work."""

import zlib
from collections import deque

import numpy as np
import structlog

from appliance.core.arrays import Image
from appliance.core.rates import LEAST_FPS, rate_problem
from appliance.errors import IrispadError
from appliance.wire.messages import Fault

log = structlog.get_logger()

STALLED_AFTER = 1.0  # seconds
_FROZEN_AFTER = 1.0
_SLOW_AFTER = 3.0  # a USB camera may be slow at first, while it finds its exposure
_SLOW_WAIT = 1.5  # frame periods
_SPEED_IT_UP = "Set a shorter `exposure` under [camera], or choose a smaller mode"


class CameraFaultError(IrispadError):
    """A fault that reopening the camera may cure."""

    def __init__(self, fault: Fault, cause: str, fix: str) -> None:
        super().__init__(cause, fix)
        self.fault = fault


class FreezeDetector:
    def __init__(self) -> None:
        self._recent: deque[int] = deque(maxlen=8)  # a stuck driver repeats its few buffers
        self._changed_at = 0.0

    def check(self, image: Image, now: float) -> None:
        digest = zlib.crc32(np.ascontiguousarray(image[::2]).data)
        # In the dark, a working sensor may give one flat grey again and again.
        if digest not in self._recent or image.min() == image.max():
            self._recent.append(digest)
            self._changed_at = now
        elif now - self._changed_at > _FROZEN_AFTER:
            raise CameraFaultError(Fault.FROZEN, "the picture is frozen", "Check the camera and its driver")


class RateCheck:
    """Compares the rate at which frames arrive with the `expected` one.

    A frame is late only if we had to wait for it, so a busy host is not taken for a slow camera.
    """

    def __init__(self, expected: float) -> None:
        self._expected = expected
        self._late_since, self._late_frames, self._warned = 0.0, 0, False
        if problem := rate_problem(expected):
            log.warning("unusable frame rate", detail=f"the camera is set to {problem}")

    def check(self, asked_at: float, now: float) -> None:
        if now - asked_at <= _SLOW_WAIT / self._expected:
            self._late_frames = 0
            return
        if not self._late_frames:
            self._late_since = asked_at
        self._late_frames += 1
        if now - self._late_since < _SLOW_AFTER or self._late_frames < 3:
            return
        fps, self._late_frames = self._late_frames / (now - self._late_since), 0
        if fps < LEAST_FPS and (problem := rate_problem(fps)):
            cause = f"the camera is set to {self._expected:g} fps but sends {problem}"
            raise CameraFaultError(Fault.STALLED, cause, _SPEED_IT_UP)
        if not self._warned:
            self._warned = True
            log.warning("slow camera", fps=round(fps, 1), expected=self._expected, fix=_SPEED_IT_UP)


class DriverClock:
    """Finds a picture's age, because after a pause the driver's buffers hold old pictures.

    A driver's timestamps may be on any clock. So the age is the picture's lag minus the smallest recent lag.
    """

    def __init__(self) -> None:
        self._lags: deque[float] = deque(maxlen=300)
        self._stamp = 0.0

    def age(self, stamp: float, now: float) -> float:
        if stamp <= self._stamp:  # the driver gives no timestamps, or its clock has restarted
            self._lags.clear()
        self._stamp = stamp
        self._lags.append(now - stamp)
        return self._lags[-1] - min(self._lags)
