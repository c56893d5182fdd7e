"""What cameras and files share: the limit on size, and conversion to an upright grey picture."""

from pathlib import Path

import cv2
import numpy as np

from appliance.core.arrays import Array
from appliance.core.limits import MAX_PIXELS, MAX_SIDE
from appliance.errors import IrispadError


def check_size(what: Path | str, width: float, height: float) -> None:
    if width * height > MAX_PIXELS:
        raise too_large(what)


def too_large(what: Path | str) -> IrispadError:
    return IrispadError(
        f"{what} is too large: the limit is {MAX_SIDE}x{MAX_SIDE} pixels", "Crop it to the eye"
    )


def to_one_channel(picture: Array) -> Array:
    return cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY) if picture.ndim == 3 else picture


def upright(grey: Array, transposed: bool, down: int, across: int) -> Array:
    """Transposes if asked. Then a step of -1 in `down` or `across` reverses the rows or the columns."""
    return np.ascontiguousarray((grey.T if transposed else grey)[::down, ::across])


def is_unfinished_jpeg(content: bytes) -> bool:
    """Whether its last scan lacks an end marker. JetPack's OpenCV 4.8 would invent the missing rows."""
    return content.startswith(b"\xff\xd8") and content.rfind(b"\xff\xd9") < content.rfind(b"\xff\xda")
