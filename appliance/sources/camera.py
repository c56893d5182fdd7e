"""Live cameras: V4L2 devices and GStreamer pipelines."""

import math
import re
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Protocol

import numpy as np

from appliance.core.arrays import Array
from appliance.core.files import text_of
from appliance.errors import IrispadError
from appliance.sources.camera_faults import (
    STALLED_AFTER,
    CameraFaultError,
    DriverClock,
    FreezeDetector,
    RateCheck,
)
from appliance.sources.camera_pipeline import PipelineReader
from appliance.sources.camera_settings import CameraSettings, View
from appliance.sources.depth import Depth
from appliance.sources.source import Picture, Source
from appliance.sources.v4l2.modes import USUAL_FPS
from appliance.sources.v4l2.reader import V4l2Reader
from appliance.wire.messages import Fault

PIPELINE = "gstreamer:"

_WAKES_WITHIN = 3.0  # seconds


class Reader(Protocol):
    @property
    def product(self) -> str | None: ...

    @property
    def bits(self) -> int:
        """The fewest bits that a 16-bit sample may use."""

    @property
    def fps(self) -> float | None:
        """The rate that its driver promises, if it names one."""

    def grab(self, timeout: float) -> float | None:
        """Waits for the next buffer. Returns its time on the driver's clock, or None if none came."""

    def retrieve(self) -> Array | None:
        """That buffer's picture, in 8 or 16 bits of grey. None if it is damaged."""

    def close(self) -> None: ...


def is_camera(text: str) -> bool:
    """Whether `text` names a camera. For a file or folder called `0`, users write `./0`."""
    # Match by name, because the device of an unplugged camera does not exist.
    named = re.match(f"[0-9]+$|/dev/(?!shm/|fd/|stdin)|{PIPELINE}", text)
    return bool(named) or Path(text).is_char_device()


def camera_name(text: str) -> str:
    return "gstreamer" if text.startswith(PIPELINE) else text_of(device_path(text).name)


def device_path(text: str) -> Path:
    return Path(f"/dev/video{text}" if re.fullmatch("[0-9]+", text) else text)


def open_camera(text: str, settings: CameraSettings) -> Source:
    """Opens the device when the first picture is read. The stream continues until there is an error."""
    open_reader: Callable[[CameraSettings], Reader] = (
        partial(PipelineReader, text.removeprefix(PIPELINE))
        if text.startswith(PIPELINE)
        else partial(V4l2Reader, device_path(text))
    )
    return Source(camera_name(text), _pictures(open_reader, settings), live=True)


def _pictures(open_reader: Callable[[CameraSettings], Reader], settings: CameraSettings) -> Iterator[Picture]:
    views: list[tuple[str | None, View]] = [*settings.views.items()] or [(None, View())]
    with closing(open_reader(settings)) as reader:
        depth, freeze, start = Depth(reader.bits, settings.bits), FreezeDetector(), time.monotonic()
        for sequence, (grey, now, age) in enumerate(_frames(reader, settings.fps)):
            if settings.bits:
                _check_bits(grey, settings.bits)
            whole, at = settings.of(depth.to_8_bits(grey)), max(now - age - start, 0)
            freeze.check(whole, now)
            for name, view in views:
                yield Picture(view.of(whole), sequence, at, source=name, camera=reader.product, age=age)


def _frames(reader: Reader, fps: float | None) -> Iterator[tuple[Array, float, float]]:
    """Yields each undamaged picture that `fps` keeps, with its arrival time and its age at that time."""
    clock, thinner, patience = DriverClock(), Thinner(fps), _WAKES_WITHIN
    rate, damaged_since = RateCheck(min(filter(None, (fps, reader.fps)), default=USUAL_FPS)), None
    while True:
        asked_at = time.monotonic()
        if (stamp := reader.grab(patience)) is None:
            raise CameraFaultError(
                Fault.STALLED, "the camera sends no frames", "Check its cable and its power"
            )
        now, patience = time.monotonic(), STALLED_AFTER
        rate.check(asked_at, now)
        age = clock.age(stamp, now)
        if not thinner.is_due(now - age):
            continue
        if (grey := reader.retrieve()) is not None:
            damaged_since = None
            thinner.took(now - age)
            yield grey, now, age
        elif now - (damaged_since := damaged_since or now) > STALLED_AFTER:
            raise CameraFaultError(
                Fault.STALLED,
                "the camera sends only damaged frames",
                "Check its cable, or choose a smaller mode",
            )


class Thinner:
    """Drops frames of a camera that is faster than `fps`. Jitter alone drops none."""

    def __init__(self, fps: float | None) -> None:
        self._period = 1 / fps if fps else 0.0
        self._due = -math.inf

    def is_due(self, at: float) -> bool:
        return not self._period or at >= self._due - self._period / 2

    def took(self, at: float) -> None:
        """After a gap the schedule starts afresh, so that no burst follows."""
        late = at > self._due + self._period / 2
        self._due = (at if late else self._due) + self._period


def _check_bits(grey: Array, bits: int) -> None:
    if np.count_nonzero(grey[::4, ::4] > 2**bits - 1) > grey[::4, ::4].size / 2:
        raise IrispadError(
            f"the camera's samples are too large for bits = {bits}, so the picture would be white",
            "Leave `bits` out, or set it to 16 if the driver uses the top of each sample",
        )
