"""V4L2 cameras, through OpenCV."""

import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import cv2
import numpy as np
from msgspec import Meta, Struct

from appliance.errors import IrispadError
from appliance.sources.images import to_one_channel, too_large
from appliance.sources.source import Picture, Source, text_of
from appliance.wire.limits import MAX_PIXELS, MAX_SIDE

_Side = Annotated[int, Meta(ge=16, le=MAX_SIDE)]


class CameraSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """None leaves the driver's own choice."""

    width: _Side | None = None
    height: _Side | None = None
    fps: Annotated[float, Meta(gt=0, le=1000)] | None = None


def open_camera(device: Path, settings: CameraSettings) -> Source:
    capture = cv2.VideoCapture(str(device), cv2.CAP_V4L2)
    if not capture.isOpened():
        raise _why_not(device)
    wanted = (
        ("width", cv2.CAP_PROP_FRAME_WIDTH, settings.width),
        ("height", cv2.CAP_PROP_FRAME_HEIGHT, settings.height),
        ("fps", cv2.CAP_PROP_FPS, settings.fps),
    )
    for _, key, value in wanted:
        if value:
            capture.set(key, value)
    # A driver reports success and picks the nearest mode that it has, so only reading back tells.
    for name, key, value in wanted:
        if value and abs(capture.get(key) - value) > 0.5:
            raise IrispadError(
                f"{device} gives {name} {capture.get(key):g}, not {value:g}",
                "Choose a mode from `v4l2-ctl --list-formats-ext`",
            )
    if capture.get(cv2.CAP_PROP_FRAME_WIDTH) * capture.get(cv2.CAP_PROP_FRAME_HEIGHT) > MAX_PIXELS:
        raise too_large(f"the picture of {device}")
    return Source(text_of(device.name), _pictures(capture, device), live=True, camera=_product(device))


def _pictures(capture: cv2.VideoCapture, device: Path) -> Iterator[Picture]:
    start = time.monotonic()
    try:
        while (read := capture.read())[0]:
            grey = to_one_channel(read[1])
            # Y12 is the one format that OpenCV does not bring to 8 bits.
            yield Picture(
                grey if grey.dtype == np.uint8 else (grey >> 4).astype(np.uint8), time.monotonic() - start
            )
    finally:
        capture.release()
    raise IrispadError(f"{device} stopped sending frames", "Check its cable and its power")


def _product(device: Path) -> str | None:
    name = Path("/sys/class/video4linux", device.resolve().name, "name")
    return (name.read_text(errors="replace").strip() or None) if name.exists() else None


def _why_not(device: Path) -> IrispadError:
    if not device.exists():
        return IrispadError(
            f"there is no camera at {device}", "List the cameras with `v4l2-ctl --list-devices`"
        )
    if not os.access(device, os.R_OK | os.W_OK):
        return IrispadError(f"no permission to use {device}", "Join the `video` group")
    return IrispadError(
        f"cannot stream from {device}", "Check that it is a camera, and that no other program has it open"
    )
