"""The optional TOML file. Nothing in it can change a frame's verdict: that lives in the model."""

from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from appliance.errors import IrispadError
from appliance.model.folder import STARTER, load_model
from appliance.model.model import Model
from appliance.sources.camera import CameraSettings


class WorkerSettings(Struct, frozen=True, forbid_unknown_fields=True):
    threads: Annotated[int, Meta(ge=1, le=64)] = 2
    max_age_ms: Annotated[float, Meta(ge=1, le=10_000)] = 250


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    model: str | None = None  # relative to the file
    worker: WorkerSettings = WorkerSettings()
    camera: CameraSettings = CameraSettings()

    def load_model(self, chosen: Path | None) -> Model:
        """The command line's, else the file's, else the starter."""
        return load_model(chosen or Path(self.model or STARTER))


def read_settings(path: Path | None) -> Settings:
    if path is None:
        return Settings()
    try:
        settings = msgspec.toml.decode(path.read_text(encoding="utf-8-sig"), type=Settings)
    except UnicodeDecodeError as error:
        raise IrispadError(f"{path} is not UTF-8 text", "Save it as UTF-8") from error
    except msgspec.DecodeError as error:
        raise IrispadError(f"{path}: {error}") from error
    if settings.model:
        return msgspec.structs.replace(settings, model=str(path.parent / Path(settings.model).expanduser()))
    return settings
