"""Build profiles: how to build an engine for one kind of board."""

from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from appliance.core.places import shipped
from appliance.core.toml_files import read_toml
from appliance.errors import IrispadError
from appliance.runtime.runner import Precision


class Profile(Struct, frozen=True, forbid_unknown_fields=True):
    precision: Precision = "fp16"
    workspace_mb: Annotated[int, Meta(ge=1, le=2**20)] = 512
    optimization_level: Annotated[int, Meta(ge=0, le=5)] = 3


def shipped_profiles() -> dict[str, Path]:
    return {path.stem: path for path in sorted(shipped("engines/profiles").glob("*.toml"))}


def read_profile(name: str) -> Profile:
    """`name` is a shipped profile's name, or the path of a file."""
    path = shipped_profiles().get(name, Path(name))
    if not path.is_file():
        raise IrispadError(
            f"there is no profile {name}", f"Give a TOML file, or one of {', '.join(shipped_profiles())}"
        )
    return read_toml(path, Profile)
