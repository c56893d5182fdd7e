"""Reading the TOML files that users write."""

from pathlib import Path
from typing import TypeVar

import msgspec

from appliance.core.files import read_text
from appliance.core.limits import MAX_SETTINGS_BYTES
from appliance.errors import IrispadError

# In one line. The memory to parse a key like a.b.c grows with the square of its depth.
_MOST_DOTS = 200

_Content = TypeVar("_Content", bound=msgspec.Struct)


def read_toml(path: Path, kind: type[_Content]) -> _Content:
    text = read_text(path, MAX_SETTINGS_BYTES)
    try:
        if any(line.count(".") > _MOST_DOTS for line in text.split("\n")):
            raise RecursionError
        return msgspec.toml.decode(text, type=kind)
    except RecursionError as error:
        raise IrispadError(f"{path} is nested too deeply") from error
    # A number with thousands of digits raises ValueError.
    except (msgspec.DecodeError, ValueError) as error:
        raise IrispadError(f"{path}: {error}") from error
