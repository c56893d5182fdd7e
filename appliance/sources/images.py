"""Stills, alone or as a folder."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from appliance.core.arrays import Array, Image
from appliance.core.files import check_file, text_of
from appliance.core.limits import MAX_STILL_BYTES
from appliance.errors import IrispadError
from appliance.sources import bitmaps, iso_records
from appliance.sources.depth import Depth
from appliance.sources.pixels import too_large
from appliance.sources.source import Picture, Source, Unreadable
from appliance.wire.decision import Eye

_RECORD_SUFFIXES = {".iso", ".iir"}
IMAGE_SUFFIXES = _RECORD_SUFFIXES | frozenset(
    {".png", ".bmp", ".tif", ".tiff", ".jpg", ".jpeg", ".jp2", ".j2k", ".pgm", ".ppm", ".webp"}
)
_BARE_PIXELS = {
    ".npy": "a NumPy array",
    ".npz": "an archive of NumPy arrays",
    **dict.fromkeys([".raw", ".gray", ".yuv"], "bare pixels, with no size or depth"),
}
_RECORD, _PNG = b"IIR\0", b"\x89PNG"
_TIFF = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_FPS = 30.0


def is_still(path: Path) -> bool:
    """Checks the file's name, and also its first bytes, because ISO records have many suffixes."""
    return path.suffix.lower() in IMAGE_SUFFIXES or _signature(path) == _RECORD


def read_image(path: Path, bits: int | None = None) -> Image:
    """Reads a file that must hold exactly one picture."""
    first, *more = itertools.islice(read_pictures(path, bits), 2)
    if more:
        raise IrispadError(f"{path} holds more than one picture", "Give each page or eye by itself")
    return first.image


def read_pictures(path: Path, bits: int | None = None) -> Iterator[Picture]:
    """Each page of a TIFF file, each eye of a record, or the one picture of any other still."""
    signature = _signature(path)
    camera = bitmaps.camera_of(path) if signature == _PNG else None
    decoded = _decoded(path, signature)
    if not (first := list(itertools.islice(decoded, 1))):
        raise IrispadError(f"{path} holds no picture")
    depth = None
    first.extend(itertools.islice(decoded, int(first[0][0].dtype != np.uint8)))
    for number, (grey, eye) in enumerate(itertools.chain(first, decoded)):
        if depth is None and grey.dtype != np.uint8:
            is_alone = number == 0 and len(first) == 1  # reading ahead would only decode it again
            ahead = first if is_alone else _decoded(path, signature)
            depth = Depth.of_file(path, (each for each, _ in ahead), bits)
        image = depth.to_8_bits(grey) if depth else grey
        yield Picture(image, number, number / _FPS, text_of(path), camera=camera, eye=eye)


def _signature(path: Path) -> bytes:
    check_file(path)
    with path.open("rb") as file:
        signature = file.read(4)
    if signature != _RECORD and (kind := _BARE_PIXELS.get(path.suffix.lower())):
        raise IrispadError(f"{path} is {kind}, which irispad does not read", "Save it as PNG or TIFF")
    return signature


def _decoded(path: Path, signature: bytes) -> Iterator[tuple[Array, Eye | None]]:
    if signature in _TIFF:
        from appliance.sources import tiff  # its libraries are slow to load
    elif path.stat().st_size > MAX_STILL_BYTES:
        raise too_large(path)
    try:
        if signature == _RECORD:
            yield from iso_records.decode_record(path.read_bytes(), path)
        elif signature in _TIFF:
            yield from ((grey, None) for grey in tiff.read_pages(path))
        else:
            yield from ((grey, None) for grey in bitmaps.decode_bitmap(path.read_bytes(), path))
    except IrispadError:
        raise
    except Exception as error:  # each decoder has its own
        kind = "a sound iris record" if signature == _RECORD else "an image"
        raise IrispadError(f"{path} is truncated, damaged or not {kind}") from error


def open_images(name: str, paths: Sequence[Path], bits: int | None = None) -> Source:
    """One stream, in which each eye that a record names is a source of its own."""

    def pictures() -> Iterator[Picture | Unreadable]:
        numbers = itertools.count()
        for path in paths:
            try:
                for each in read_pictures(path, bits):
                    number, source = next(numbers), each.eye and f"{name}-{each.eye}"
                    yield Picture(
                        each.image, number, number / _FPS, each.path, source, each.camera, eye=each.eye
                    )
            except IrispadError as error:
                yield Unreadable(text_of(path), error, next(numbers))

    return Source(name, pictures(), length=len(paths))
