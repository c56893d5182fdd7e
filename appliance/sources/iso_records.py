"""ISO/IEC 19794-6:2011 iris records."""

import struct
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from appliance.core.arrays import Array
from appliance.errors import IrispadError
from appliance.sources.bitmaps import decode_bitmap
from appliance.sources.depth import to_8_bits
from appliance.sources.pixels import check_size
from appliance.wire.decision import Eye

_HEADER = struct.Struct(">4x4sIH2x")  # version, length, representations
_REPRESENTATION = struct.Struct(">I14xB")  # length, quality blocks
_QUALITY_BYTES = 5
_IMAGE = struct.Struct(">2xBxBBHHB18xI")  # eye, format, properties, width, height, depth, length

_VERSION = b"020\0"
_EYES: dict[int, Eye] = {1: "right", 2: "left"}
_RAW = 2
_FLIPPED = 2  # in two bits of the properties for each axis


def decode_record(content: bytes, path: Path) -> Iterator[tuple[Array, Eye | None]]:
    """Each representation's picture, upright, with its eye if the record says which."""
    version, length, count = _HEADER.unpack_from(content)
    if version != _VERSION:
        raise IrispadError(
            f"{path} is an iris record of version {version[:3].decode('latin-1')!a}",
            "Convert it to ISO/IEC 19794-6:2011, which is version 020",
        )
    start = _HEADER.size
    for _ in range(count):
        size, blocks = _REPRESENTATION.unpack_from(content, start)
        place = start + _REPRESENTATION.size + blocks * _QUALITY_BYTES
        eye, encoding, properties, width, height, depth, image_size = _IMAGE.unpack_from(content, place)
        place, start = place + _IMAGE.size, start + size
        if not place + image_size <= start <= len(content):
            raise ValueError("the image lies outside its representation")
        check_size(path, width, height)
        data = content[place : place + image_size]
        (grey,) = [_raw(data, width, height, depth)] if encoding == _RAW else decode_bitmap(data, path)
        if 8 <= depth < 16 and grey.max() < 2**depth:  # else the encoder scaled it, or a pixel is hot
            grey = to_8_bits(grey, depth)
        across, down = (-1 if properties >> shift & 3 == _FLIPPED else 1 for shift in (0, 2))
        yield np.ascontiguousarray(grey[::down, ::across]), _EYES.get(eye)
    # Refuse data after the last representation, because it may be an eye that would go unjudged.
    if start != length or content[start:].strip(b"\0\r\n"):
        raise ValueError("its length is not that of its representations")


def _raw(data: bytes, width: int, height: int, depth: int) -> Array:
    if not (width and height):
        raise ValueError("it has no pixels")
    pixels = np.frombuffer(data, ">u2" if depth > 8 else "u1").reshape(height, width)
    return pixels.astype(np.uint16 if depth > 8 else np.uint8)
