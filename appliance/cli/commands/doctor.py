import os
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from itertools import takewhile
from pathlib import Path
from typing import Annotated

import typer
from rich.text import Text

from appliance.analysis.analyser import Analyser
from appliance.cli import door_checks
from appliance.cli.display.output import out, print_json
from appliance.cli.options import Config, Force, Json, ServiceModelDir
from appliance.cli.settings import read_service_settings
from appliance.cli.views import suggest_views
from appliance.client import Client
from appliance.core.files import text_of
from appliance.core.outputs import check_output
from appliance.core.places import SYSTEM_RUN
from appliance.core.terminal import err, plain, progress_bar
from appliance.errors import IrispadError, WorkerUnavailableError
from appliance.model.folder import load_model
from appliance.model.model import Model
from appliance.runtime.choice import RuntimeSettings
from appliance.service.health import unfitted
from appliance.service.pipeline import listening
from appliance.wire.decision import Reason
from appliance.wire.messages import Fault, Status
from appliance.wire.sockets import RunDir

_DROPS = {
    "name_in_use": "Give each camera, and each of its views, a name of its own",
    "too_many_sources": "Run fewer sources",
    "malformed": "See the worker's log",
}


def doctor(
    model: ServiceModelDir = None,
    report: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Also write all about this board, with no picture, as JSON."),
    ] = None,
    force: Force = False,
    json: Json = False,
    config: Config = None,
) -> None:
    """Check the model, worker, cameras, locks and drift, and say how to fix each. Exit 1 on a fault."""
    settings = read_service_settings(config)
    if report:
        check_output(report, force)
    heard = cache(_listen)

    @cache
    def chosen() -> Model:
        """The one that was named, else the running worker's."""
        if not (model or settings.model):
            with suppress(IrispadError):
                if status := heard():
                    return load_model(Path(status.model_dir))
        return load_model(settings.model_in_service(model))

    checks: dict[str, Callable[[], str]] = {
        "sockets": lambda: f"{RunDir.find().path} is closed to other users",
        "model": lambda: _model(chosen()),
        "runtime": lambda: _runtime(chosen(), settings.runtime),
        "worker": lambda: _worker(heard(), chosen),
        "frames": lambda: _frames() if heard() else "there is no worker to judge any",
        "cameras": lambda: _cameras(heard(), chosen),
        "views": lambda: suggest_views(chosen()) if heard() else "there is no worker to ask",
        "locks": lambda: door_checks.locks(heard()),
        "storage": lambda: door_checks.storage(heard()),
        "drift": lambda: door_checks.drift(heard()),
    }
    results = []
    for name, check in checks.items():
        try:
            ok, finding = True, check()
        except IrispadError as error:
            ok, finding = False, str(error)
        results.append({"check": name, "ok": ok, "finding": text_of(finding)})
        if json:
            print_json(results[-1])
        else:
            out.print(
                Text.assemble(
                    ("ok  ", "green") if ok else ("FIX ", "bold red"), f" {name:<8} {plain(finding)}"
                )
            )
    if report:
        from appliance.deployment.report import write_report

        with progress_bar() as progress:
            write_report(report, force, results, chosen, settings.runtime, progress)
        err.print(f"Wrote {plain(report)}")
    raise typer.Exit(0 if all(result["ok"] for result in results) else 1)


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
    if not model.presentation.needs_life:
        raise IrispadError(
            f"{model.id} does not ask for life, so a good picture of an eye will pass",
            "Commission without --no-life-cue",
        )
    return f"{model.id}, fitted on {fitted_on.people} people at {fitted_on.equipment}"


def _runtime(model: Model, settings: RuntimeSettings) -> str:
    with Analyser(model, settings) as analyser:
        return f"{analyser.runtime} gives the known answers. It runs because {analyser.why_runtime}"


def _listen() -> Status | None:
    with suppress(WorkerUnavailableError):
        return Client(patience=1.5).status()
    return None


def _start(command: str, unit: str) -> str:
    installed = RunDir.find().path == SYSTEM_RUN
    return f"See `systemctl status {unit}`" if installed else f"Start `irispad {command}`"


def _worker(status: Status | None, chosen: Callable[[], Model]) -> str:
    if status is None:
        raise IrispadError(f"none answers at {RunDir.find().path}", _start("worker", "irispad-worker"))
    model, running = chosen(), f"it runs model {status.model} on {status.runtime}"
    if status.model != model.id:
        raise IrispadError(f"{running}, not model {model.id}", f"Run `irispad activate {model.folder}`")
    if status.starts_with != status.model_dir and load_model(Path(status.starts_with)).id != status.model:
        raise IrispadError(
            f"{running}, but a restart would load {status.starts_with}",
            "Activate the one that you want, and name no model in the worker's command line or settings",
        )
    if not (status.received or status.sources or status.requests):
        raise IrispadError(f"{running}, but has had no frame", _start("capture", "'irispad-capture@*'"))
    asked = f" and {status.requests} requests" * bool(status.requests)
    return f"{running}, and has decided {status.decided} of {status.received} frames{asked}"


def _frames() -> str:
    """What a second of the stream shows, that its totals do not."""
    end, statuses, reasons = time.monotonic() + 1, [], []
    with listening(RunDir.find()) as messages:
        for message in takewhile(lambda _: time.monotonic() < end, messages):
            if isinstance(message, Status):
                statuses.append(message)
            elif message:
                reasons.append((message.source, message.reason))
    dropping = Counter(statuses[-1].dropped) - Counter(statuses[0].dropped) if statuses else Counter()
    if cause := next((cause for cause in dropping if cause in _DROPS), None):
        raise IrispadError(f"frames are being dropped as {cause}", _DROPS[cause])
    totals = Counter(source for source, _ in reasons)
    for (source, reason), count in Counter(reasons).items():
        if reason in (Reason.STALE, Reason.ERROR, Reason.REPEATED) and 2 * count > totals[source]:
            raise IrispadError(f"most frames of {source} are {reason}: {reason.advice}")
    return f"{len(reasons)} were decided in the last second"


def _cameras(status: Status | None, chosen: Callable[[], Model]) -> str:
    if not (cameras := [source for source in status.sources if source.live] if status else []):
        return "none runs here: the frames come by request" if status and status.requests else _devices()
    if faults := [f"{each.source} is {each.fault}: {each.detail}" for each in cameras if each.fault]:
        gone = any(each.fault is Fault.SILENT for each in cameras)
        raise IrispadError("; ".join(faults), "Start it or, if it is retired, restart the worker" * gone)
    if chosen().fitted_on and (why := unfitted(chosen(), cameras)):
        raise IrispadError(why, "Commission on this camera")
    return ", ".join(
        f"{each.source} gives {each.width}x{each.height} "
        + ("by request" if each.requested else f"at {each.fps:.0f} fps")
        for each in cameras
    )


def _devices() -> str:
    devices = sorted(Path("/dev").glob("video*"))
    if not devices:
        raise IrispadError("there is no /dev/video device", "Plug in the camera")
    if not (usable := [str(device) for device in devices if os.access(device, os.R_OK | os.W_OK)]):
        raise IrispadError(f"no permission to use {devices[0]}", "Join the `video` group")
    return f"{', '.join(usable)}, not yet captured"
