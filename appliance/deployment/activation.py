"""Puts a model into service, or leaves the old one there."""

import signal
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from appliance.analysis.analyser import Analyser
from appliance.client import Client
from appliance.core.progress import Progress
from appliance.deployment.engines import ensure_engine
from appliance.errors import IrispadError, WorkerUnavailableError
from appliance.model.folder import STARTER, load_model
from appliance.model.model import Model
from appliance.model.store import Store
from appliance.runtime.choice import RuntimeSettings
from appliance.service.health import unfitted
from appliance.wire.messages import Status
from appliance.wire.sockets import RunDir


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
            f"A restart will bring back {self.pinned_to}, because the worker's command line or settings "
            "name it. Start the worker without that to keep the active model."
        )


def activate(
    folder: Path | None, runtime: RuntimeSettings, progress: Progress, force: bool = False
) -> Activation:
    """With no `folder`, it goes back to the previous model. `force` admits one that is not fit to use.

    The worker takes the model up before the link moves, so a restart never meets one that was refused.
    """
    store = Store.find()
    with store.locked(), Client() as client:
        status = _status(client)
        pinned = status and Path(status.starts_with).resolve() not in (store.active(), STARTER.resolve())
        running = Path(status.model_dir).resolve() if status and status.commissioned else None
        current = store.linked("current")
        # A kill may have left the worker one model ahead of the link.
        ahead = current and running and running.parent == current.parent and running != current and not pinned
        back = folder is None
        if not (folder := folder or (current if ahead else store.linked("previous"))):
            raise IrispadError("there is no previous model to go back to")
        progress("Verifying the model", 0, 1)
        model = load_model(folder)
        if why := unfitted(model, status.sources if status else []):
            raise IrispadError(why, "Commission on the running cameras")
        if not force and model.fitted_on and model.fitted_on.objection:
            raise IrispadError(
                f"model {model.id} is {model.fitted_on.objection}",
                "Commission again, or put it into service anyway with `force=True`",
            )
        ensure_engine(model, runtime, progress)
        Analyser(model, runtime).close()
        with _undisturbed():
            _switch(store, model, client if status else None, running)
            store.note_direction(back)
    return Activation(model.id, status is not None, status.starts_with if status and pinned else None)


def delete_old_models() -> tuple[list[str], list[str]]:
    """The ids of those deleted, and of those kept because the worker runs or would start with them."""
    store = Store.find()
    with store.locked(), Client() as client:
        status = _status(client)
        in_use = (status.model_dir, status.starts_with) if status else ()
        deleted = store.delete_old(unless=[Path(each).resolve() for each in in_use])
        return deleted, [place.name for place in store.old()]


def _switch(store: Store, model: Model, worker: Client | None, running: Path | None) -> None:
    """Only one rename is left for after the worker has switched. If that fails, the worker switches back."""
    earlier = list(filter(None, (running, store.linked("current"))))
    place, previous, switched = store.add(model), _another(earlier, model), False
    try:
        with store.moving(place, store.add(previous) if previous else None):
            switched = bool(worker and worker.reload(place))
    except WorkerUnavailableError:
        raise  # it may yet take the copy up
    except IrispadError as error:
        if worker and switched:
            try:
                worker.reload(running)
            except IrispadError:
                raise IrispadError(
                    error.cause, f"The worker runs model {model.id} until it restarts"
                ) from error
        store.discard(place, unless=earlier)
        raise


def _status(client: Client) -> Status | None:
    """None only if there is no worker. One that is busy or hung has cameras that we cannot check."""
    if not RunDir.find().is_served():
        return None
    try:
        return client.status()
    except WorkerUnavailableError as error:
        raise IrispadError("the worker is there but does not answer", "Try again, or restart it") from error


def _another(folders: Sequence[Path], model: Model) -> Model | None:
    for folder in folders:
        with suppress(IrispadError):  # one that no longer opens is nothing to go back to
            if (other := load_model(folder)).id != model.id:
                return other
    return None


@contextmanager
def _undisturbed() -> Iterator[None]:
    """Ctrl-C or a dropped SSH session must not leave the worker on one model and the link on another."""
    numbers = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    before = {number: signal.signal(number, signal.SIG_IGN) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
