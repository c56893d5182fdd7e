"""The optional TOML file. Nothing in it can change a frame's verdict: that lives in the model."""

from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from appliance.model.folder import STARTER, load_model
from appliance.model.model import Model
from appliance.runtime.choice import AUTO, RuntimeSettings
from appliance.sources.camera import CameraSettings
from appliance.toml_files import read_toml


class WorkerSettings(Struct, frozen=True, forbid_unknown_fields=True):
    max_age_ms: Annotated[float, Meta(ge=1, le=10_000)] = 250


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    model: str | None = None  # relative to the file
    runtime: RuntimeSettings = AUTO
    worker: WorkerSettings = WorkerSettings()
    camera: CameraSettings = CameraSettings()

    def load_model(self, chosen: Path | None) -> Model:
        """The command line's, else the file's, else the starter."""
        return load_model(chosen or Path(self.model or STARTER))


def read_settings(path: Path | None) -> Settings:
    if path is None:
        return Settings()
    settings = read_toml(path, Settings)
    if settings.model:
        return msgspec.structs.replace(settings, model=str(path.parent / Path(settings.model).expanduser()))
    return settings
