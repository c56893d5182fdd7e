"""Puts a model into service, or leaves the old one there."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from appliance.client import Client
from appliance.deployment.engines import ensure_engine
from appliance.errors import IrispadError, WorkerUnavailableError
from appliance.fitting.samples import Progress
from appliance.model.folder import STARTER, load_model
from appliance.model.store import Store
from appliance.runtime.choice import RuntimeSettings
from appliance.service.health import unfitted
from appliance.wire.messages import Status


@dataclass(frozen=True)
class Activation:
    model: str
    running: bool  # whether a worker has taken it up
    pinned_to: str | None  # what that worker's command line or settings will load at a restart instead

    def __str__(self) -> str:
        return f"Model {self.model} is active" + ("." if self.running else ", for when the worker starts.")

    @property
    def warning(self) -> str | None:
        return self.pinned_to and (
            f"A restart will bring back {self.pinned_to}, because the worker's --model or settings name it. "
            "Start the worker without that to keep the active model."
        )


def activate(folder: Path | None, runtime: RuntimeSettings, progress: Progress) -> Activation:
    """None goes back to the previous model.

    The worker takes the model up before the link moves, so a restart never meets one that was refused.
    """
    store = Store.find()
    with store.locked(), Client(patience=3.0) as client:
        if not (folder := folder or store.linked("previous")):
            raise IrispadError("there is no previous model to go back to")
        progress("Verifying the model", 0, 1)
        model, status = load_model(folder), _status(client)
        if why := unfitted(model, status.sources if status else []):
            raise IrispadError(why, "Commission on the running cameras")
        ensure_engine(model, runtime, progress)
        model.start(runtime).close()

        pinned = status and Path(status.starts_with).resolve() not in (store.active(), STARTER.resolve())
        before = (
            Path(status.model_dir).resolve() if status and status.commissioned else store.linked("current")
        )
        with store.trying(model) as place:
            if status:
                client.reload(place)
            store.link("current", place)
        with suppress(IrispadError):  # one that no longer opens is nothing to go back to
            if before and (previous := load_model(before)).id != model.id:
                with store.trying(previous) as place:
                    store.link("previous", place)
    return Activation(model.id, status is not None, status.starts_with if status and pinned else None)


def _status(client: Client) -> Status | None:
    try:
        return client.status()
    except WorkerUnavailableError:
        return None
