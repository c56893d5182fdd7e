"""What the console's child processes do."""

from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from appliance.client import Client
from appliance.console.feed import camera_of
from appliance.console.jobs import Send
from appliance.decision.locks import Lockout
from appliance.detector import Detector
from appliance.errors import IrispadError, WorkerUnavailableError
from appliance.learning.commissioning.report import Report
from appliance.learning.commissioning.subjects import subject_of
from appliance.model.folder import STARTER, load_model, save_model
from appliance.model.store import Store
from appliance.runtime.choice import RuntimeSettings
from appliance.sources.opening import pictures_in
from appliance.wire.decision import Judged
from appliance.wire.frame import Frame
from appliance.wire.messages import decode
from appliance.wire.sockets import JUDGED, REQUEST_JUDGED, RunDir, Subscription


@dataclass(frozen=True)
class Recorded:
    name: str
    path: Path
    attack: bool
    vouched: bool


@dataclass(frozen=True)
class Fitted:
    id: str
    report: Report
    base: str | None  # the model in service that it adds to
    has_light_challenge: bool


def fit(send: Send, recordings: Sequence[Recorded], folder: Path, extending: bool) -> Fitted:
    """Too few people still get a report. It says so, and offers to vouch for any who were left out."""
    from appliance.learning.commissioning.fit import commission  # scikit-learn stays out of the console

    base = load_model(_in_service() if extending else STARTER)
    with suppress(IrispadError):  # a model that does not open is a reason to commission again
        if load_model(_in_service()).has_light_challenge:
            base = base.with_light_challenge()
    model, report = commission(
        [subject_of(each.name, pictures_in(each.path), each.attack) for each in recordings],
        base,
        vouch=[each.name for each in recordings if each.vouched],
        allow_thin=True,
        progress=lambda *step: send(step),
    )
    saved = save_model(model, folder)
    return Fitted(saved.id, report, base.id if extending else None, saved.has_light_challenge)


def _in_service() -> Path:
    with suppress(WorkerUnavailableError), Client() as client:
        if RunDir.find().is_served():
            return Path(client.status().model_dir)
    return Store.find().active()


def try_out(send: Send, folder: Path) -> None:
    """Judges the worker's newest frames again. Nothing that it decides reaches a door, or locks one."""
    newest: dict[str, Frame] = {}
    with (
        Detector(folder, RuntimeSettings("onnxruntime", threads=1), Lockout(attacks=0)) as detector,
        closing(Subscription(RunDir.find(), JUDGED, REQUEST_JUDGED, capacity=16)) as results,
    ):
        while True:
            if message := results.receive(0 if newest else 1):
                judged = decode(message[1], Judged)
                newest[camera_of(judged.decision)] = judged.frame
            elif newest:
                send(detector.judge(newest.pop(next(iter(newest)))))


def switch(send: Send, folder: Path | None, base: str | None, runtime: RuntimeSettings) -> str | None:
    """Returns what to warn the installer of. The page has already asked about a model that is not fit."""
    from appliance.deployment.activation import activate

    if base and load_model(_in_service()).id != base:
        raise IrispadError("this model adds to one that is no longer in service", "Fit again")
    done = activate(folder, runtime, lambda *step: send(step), force=True)
    return (
        done.warning if done.running else "The worker is not running. It will use this model when it starts."
    )
