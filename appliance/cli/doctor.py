import os
from collections.abc import Callable
from contextlib import closing, suppress
from functools import cache
from pathlib import Path

import typer
from rich.text import Text

from appliance.cli.options import Config, Json, ModelDir
from appliance.cli.output import out, plain, print_json
from appliance.cli.settings import read_settings
from appliance.errors import IrispadError
from appliance.model.folder import load_model
from appliance.model.model import Model
from appliance.runtime.choice import RuntimeSettings
from appliance.sources.source import text_of
from appliance.wire.decision import Reason
from appliance.wire.messages import Status, decode
from appliance.wire.sockets import STATUS, RunDir, Subscription


def doctor(model: ModelDir = None, json: Json = False, config: Config = None) -> None:
    """Check the model, runtime, worker and cameras, and say how to fix each. Exit 1 if any needs it."""
    settings = read_settings(config)
    heard = cache(_listen)

    @cache
    def chosen() -> Model:
        """The one that was named, else the running worker's."""
        if not (model or settings.model):
            with suppress(IrispadError):
                if status := heard():
                    return load_model(Path(status.model_dir))
        return settings.load_model(model)

    checks: dict[str, Callable[[], str]] = {
        "model": lambda: _model(chosen()),
        "runtime": lambda: _runtime(chosen(), settings.runtime),
        "worker": lambda: _worker(heard(), chosen),
        "cameras": _cameras,
    }
    healthy = True
    for name, check in checks.items():
        try:
            ok, finding = True, check()
        except IrispadError as error:
            ok, finding = False, str(error)
        healthy &= ok
        if json:
            print_json({"check": name, "ok": ok, "finding": text_of(finding)})
        else:
            out.print(
                Text.assemble(
                    ("ok  ", "green") if ok else ("FIX ", "bold red"), f" {name:<8} {plain(finding)}"
                )
            )
    raise typer.Exit(0 if healthy else 1)


def _model(model: Model) -> str:
    fitted_on = model.fitted_on
    if fitted_on is None:
        raise IrispadError(
            f"{model.id} is not commissioned, so no eye will pass: {Reason.NOT_COMMISSIONED.advice}"
        )
    if fitted_on.thin:
        raise IrispadError(
            f"{model.id} is thin: it saw only {fitted_on.people} of five people", "Commission on more"
        )
    sizes = ", ".join(f"{width}x{height}" for width, height in fitted_on.frame_sizes)
    return f"{model.id}, fitted on {fitted_on.people} people at {sizes}"


def _runtime(model: Model, settings: RuntimeSettings) -> str:
    with closing(model.start(settings)) as extractor:
        return f"{extractor.runner.name} gives the known answers. It runs because {extractor.why}"


def _listen() -> Status | None:
    with closing(Subscription(RunDir.find(), STATUS, capacity=1)) as results:
        message = results.receive(timeout=1.5)
    return decode(message[1], Status) if message else None


def _worker(status: Status | None, chosen: Callable[[], Model]) -> str:
    if status is None:
        raise IrispadError(f"none answers at {RunDir.find().path}", "Start `irispad worker`")
    model, running = chosen(), f"it runs model {status.model} on {status.runtime}"
    if status.model != model.id:
        raise IrispadError(f"{running}, not model {model.id}", f"Restart it with --model {model.folder}")
    if not status.received:
        raise IrispadError(f"{running}, but has had no frame", "Start `irispad capture`")
    return f"{running}, and has decided {status.decided} of {status.received} frames"


def _cameras() -> str:
    devices = sorted(Path("/dev").glob("video*"))
    if not devices:
        raise IrispadError("there is no /dev/video device", "Plug in the camera")
    if not (usable := [str(device) for device in devices if os.access(device, os.R_OK | os.W_OK)]):
        raise IrispadError(f"no permission to use {devices[0]}", "Join the `video` group")
    return ", ".join(usable)
