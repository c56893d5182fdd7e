"""PNG, BMP, JPEG, JPEG 2000, PGM, PPM and WebP. Pillow reads the size first, which OpenCV cannot."""

import io
import warnings
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageSequence

from appliance.core.arrays import Array
from appliance.errors import IrispadError
from appliance.sources.pixels import check_size, is_unfinished_jpeg, to_one_channel, too_large
from appliance.wire.frame import SIMULATOR

_FORMATS = ("PNG", "BMP", "JPEG", "JPEG2000", "PPM", "WEBP")
_ANIMATED = ("PNG", "WEBP")  # a JPEG's further pictures are previews


def decode_bitmap(content: bytes, path: Path) -> Iterator[Array]:
    """One grey picture, or each of an animation."""
    header = _header(io.BytesIO(content), path)
    check_size(path, *header.size)
    if header.format in _ANIMATED and getattr(header, "is_animated", False):
        for frame in ImageSequence.Iterator(header):
            yield np.array(frame if frame.mode == "I;16" else frame.convert("L"))
        return
    decoded = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR)
    if decoded is None or is_unfinished_jpeg(content):
        raise ValueError("it does not decode")
    check_type(path, decoded.dtype)
    yield to_one_channel(decoded)


def _header(file: io.BytesIO | Path, path: Path, formats: tuple[str, ...] = _FORMATS) -> Image.Image:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Pillow warns about large pictures and odd metadata
            return Image.open(file, formats=formats)
    except Image.DecompressionBombError as error:
        raise too_large(path) from error


def camera_of(path: Path) -> str | None:
    """The camera that a file names. Only the simulator's pictures name one."""
    with suppress(Exception), _header(path, path, ("PNG",)) as header:  # decoding reports any damage
        return SIMULATOR if header.info.get("Source") == SIMULATOR else None
    return None


def check_type(path: Path, dtype: object) -> None:
    if dtype not in (np.uint8, np.uint16):
        raise IrispadError(f"{path} has {dtype} pixels", "Save it with 8 or 16 unsigned bits")
