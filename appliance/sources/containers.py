"""Checks the structure of video formats that state no length, where FFmpeg cannot notice a cut."""

import struct
from pathlib import Path

import numpy as np

from appliance.core.arrays import Array

_SYNC = 0x47  # the first byte of each packet of a transport stream
_PACKETS = {188: 0, 192: 4, 204: 0}  # each size, with the bytes that come before its sync byte


def breaks_in_transport_stream(path: Path, start: int) -> Array:
    """The positions of the packets that are overwritten or cut short. One packet begins at `start`."""
    data = np.memmap(path, np.uint8, "r")[start:]
    size = max(_PACKETS, key=lambda size: np.count_nonzero(data[_PACKETS[size] :: size][:100] == _SYNC))
    whole = len(data) // size
    is_broken = data[_PACKETS[size] :: size][:whole] != _SYNC
    return start + size * np.flatnonzero(np.append(is_broken, len(data) % size > 0))


def has_broken_fragment(path: Path) -> bool:
    """Whether an MP4 has fragments, and its boxes do not lead to the end of the file."""
    length, position, last, is_fragmented = path.stat().st_size, 0, b"", False
    with path.open("rb") as file:
        while position + 8 <= length:
            file.seek(position)
            size, last, long_size = struct.unpack(">I4sQ", file.read(16).ljust(16, b"\0"))
            size = {0: length - position, 1: long_size}.get(size, size)
            if size < 8 or not last.strip(b"\0"):
                break
            is_fragmented |= last == b"moof"
            position += size
    return is_fragmented and (position != length or last == b"moof")
