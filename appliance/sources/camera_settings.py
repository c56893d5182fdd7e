"""What to ask of a camera, and how to cut its picture into sources."""

from typing import Annotated, Literal

import cv2
from msgspec import Meta, Struct

from appliance.core.arrays import Image
from appliance.core.limits import MAX_SIDE, MAX_SOURCES
from appliance.errors import IrispadError
from appliance.wire.frame import Name

_Side = Annotated[int, Meta(ge=16, le=MAX_SIDE)]
_Level = Annotated[int, Meta(ge=0, le=2**31 - 1)]
_TURNS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}


class View(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """How to cut a picture. The fields are applied in this order."""

    crop: tuple[_Level, _Level, _Side, _Side] | None = None  # left, top, width, height
    rotate: Literal[0, 90, 180, 270] = 0  # clockwise
    mirror: bool = False

    def of(self, image: Image) -> Image:
        if self.crop:
            left, top, width, height = self.crop
            if left + width > image.shape[1] or top + height > image.shape[0]:
                raise IrispadError(
                    f"the crop {list(self.crop)} goes beyond a picture of {image.shape[1]}x{image.shape[0]}",
                    "Give it as [left, top, width, height]",
                )
            image = image[top : top + height, left : left + width]
        if self.rotate:
            image = cv2.rotate(image, _TURNS[self.rotate])
        return cv2.flip(image, 1) if self.mirror else image


class CameraSettings(View, frozen=True, kw_only=True):
    """What is not set comes from the camera's best mode. A control that is not set keeps its value."""

    device: str | _Level | None = None  # for a `capture` that is given no SOURCE
    format: Annotated[str, Meta(pattern="^[A-Za-z0-9]{3,4}$")] | None = None  # V4L2's four-character code
    bits: Annotated[int, Meta(ge=8, le=16)] | None = None  # a 16-bit sample is white at 2**bits
    width: _Side | None = None
    height: _Side | None = None
    fps: Annotated[float, Meta(gt=0, le=1000)] | None = None  # a faster camera is thinned
    exposure: _Level | None = None  # in 100 microseconds
    gain: _Level | None = None
    controls: dict[str, int | bool] = {}  # by the driver's names, in its units
    views: Annotated[dict[Name, View], Meta(max_length=MAX_SOURCES)] = {}  # each is a source of that name
