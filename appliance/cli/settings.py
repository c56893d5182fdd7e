"""The optional TOML file. Nothing in it can change a frame's verdict: that lives in the model."""

import os
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from appliance.core.places import SYSTEM_SETTINGS
from appliance.core.toml_files import read_toml
from appliance.decision.locks import DEFAULT_LOCKOUT, Lockout
from appliance.model.folder import STARTER
from appliance.model.store import Store
from appliance.runtime.choice import AUTO, RuntimeSettings
from appliance.service.attack_recordings import EvidenceSettings
from appliance.service.lamps import LightSettings
from appliance.sources.camera_settings import CameraSettings
from appliance.wire.network import Address


class WorkerSettings(Struct, frozen=True, forbid_unknown_fields=True):
    max_age_ms: Annotated[float, Meta(ge=1, le=10_000)] = 250
    listen: str | None = None  # HOST:PORT, for stages on other machines

    def __post_init__(self) -> None:
        if self.listen is not None:
            Address.parse(self.listen)


class MetricsSettings(Struct, frozen=True, forbid_unknown_fields=True):
    port: Annotated[int, Meta(ge=1, le=65535)] | None = None  # None serves nothing
    address: Annotated[str, Meta(min_length=1)] = "127.0.0.1"


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    model: str | None = None  # relative to the file
    runtime: RuntimeSettings = AUTO
    worker: WorkerSettings = WorkerSettings()
    lockout: Lockout = DEFAULT_LOCKOUT
    evidence: EvidenceSettings = EvidenceSettings()
    metrics: MetricsSettings = MetricsSettings()
    light: LightSettings = LightSettings()
    camera: CameraSettings = msgspec.field(default_factory=CameraSettings)

    def model_dir(self, chosen: Path | None) -> Path:
        """The command line's, else the file's, else the starter."""
        return chosen or Path(self.model or STARTER)

    def model_in_service(self, chosen: Path | None) -> Path:
        """The same, but the activated model comes before the starter."""
        return self.model_dir(chosen) if chosen or self.model else Store.find().active()


def read_settings(path: Path | None, bits: int | None = None) -> Settings:
    settings = read_toml(path, Settings) if path else Settings()
    if bits:
        settings = replace(settings, camera=replace(settings.camera, bits=bits))
    if path and (folder := settings.evidence.folder):
        evidence = replace(settings.evidence, folder=_beside(path, folder))
        settings = replace(settings, evidence=evidence)
    if path and settings.model:
        return replace(settings, model=_beside(path, settings.model))
    return settings


def _beside(file: Path, name: str) -> str:
    return str(file.parent / os.path.expanduser(name))  # noqa: PTH111  (Path's raises on an unknown ~user)


def read_service_settings(path: Path | None) -> Settings:
    """For the commands that look after an installed appliance, and so must see its settings."""
    return read_settings(path or (SYSTEM_SETTINGS if SYSTEM_SETTINGS.exists() else None))
