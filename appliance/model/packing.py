"""A model's files as bytes, within the limits. Nothing in them is executed."""

import io
import zipfile
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from appliance.core.arrays import Array
from appliance.core.files import read_bytes
from appliance.core.limits import MAX_ARRAY_BYTES, MAX_MODEL_BYTES
from appliance.errors import IrispadError


def read_parts(folder: Path, names: Iterable[str]) -> dict[str, bytes]:
    paths = [folder / name for name in names]
    if sum(path.stat().st_size for path in paths) > MAX_MODEL_BYTES:
        raise IrispadError(f"the model in {folder} is too large: the limit is {MAX_MODEL_BYTES:,} bytes")
    if sum(_unpacked_size(path) for path in paths if path.suffix == ".npz") > MAX_ARRAY_BYTES:
        raise IrispadError(f"the arrays in {folder} are too large: the limit is {MAX_ARRAY_BYTES:,} bytes")
    return {path.name: read_bytes(path, MAX_MODEL_BYTES) for path in paths}


def _unpacked_size(path: Path) -> int:
    """The unpacked size that the archive declares. zipfile never unpacks more, whatever the data holds."""
    try:
        with zipfile.ZipFile(path) as archive:
            return max(sum(each.file_size for each in archive.infolist()), path.stat().st_size)
    except zipfile.BadZipFile:
        return path.stat().st_size  # its checksum will say that it is damaged


def pack(arrays: Mapping[str, Array]) -> bytes:
    buffer = io.BytesIO()
    np.savez_compressed(buffer, **arrays)  # type: ignore[arg-type]
    return buffer.getvalue()


def unpack(content: bytes) -> dict[str, Array]:
    return dict(np.load(io.BytesIO(content), allow_pickle=False))
