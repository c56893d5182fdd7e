from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Annotated

import typer
from rich.text import Text

from appliance.cli import diagnosis
from appliance.cli.display.output import out, print_json
from appliance.cli.options import Config, Force, Json, ServiceModelDir
from appliance.cli.settings import read_service_settings
from appliance.cli.views import suggest_views
from appliance.client import Client
from appliance.core.files import text_of
from appliance.core.outputs import check_output
from appliance.core.terminal import err, plain, progress_bar
from appliance.errors import IrispadError, WorkerUnavailableError
from appliance.model.folder import load_model
from appliance.model.model import Model
from appliance.wire.messages import Status
from appliance.wire.sockets import RunDir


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
    """Check the model, worker, cameras, lamp, locks and drift, and say how to fix each. Exit 1 on a fault."""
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

    def of_worker(check: Callable[[Status], str]) -> Callable[[], str]:
        return lambda: check(status) if (status := heard()) else "there is no worker to ask"

    checks: dict[str, Callable[[], str]] = {
        "sockets": lambda: f"{RunDir.find().path} is closed to other users",
        "model": lambda: diagnosis.commissioned(chosen()),
        "runtime": lambda: diagnosis.runtime(chosen(), settings.runtime),
        "worker": lambda: diagnosis.worker(heard(), chosen),
        "frames": of_worker(lambda _: diagnosis.frames()),
        "cameras": lambda: diagnosis.cameras(heard(), chosen),
        "light": lambda: diagnosis.light(settings),
        "views": of_worker(lambda _: suggest_views(chosen())),
        "locks": of_worker(diagnosis.locks),
        "stages": of_worker(diagnosis.stages),
        "storage": of_worker(diagnosis.storage),
        "drift": of_worker(diagnosis.drift),
    }
    results, first_met_in = [], dict[str, str]()
    for name, check in checks.items():
        try:
            ok, finding, mark = True, check(), ("ok  ", "green")
        except IrispadError as error:
            first = first_met_in.setdefault(str(error), name)
            ok, finding, mark = False, str(error), ("FIX ", "bold red")
            if first != name:
                finding, mark = f"not checked, until the fault under {first} is fixed", ("--  ", "dim")
        results.append({"check": name, "ok": ok, "finding": text_of(finding)})
        if json:
            print_json(results[-1])
        else:
            out.print(Text.assemble(mark, f" {name:<8} {plain(finding)}"))
    if report:
        from appliance.deployment.report import write_report

        with progress_bar() as progress:
            write_report(report, force, results, chosen, settings.runtime, progress)
        err.print(f"Wrote {plain(report)}")
    raise typer.Exit(0 if all(result["ok"] for result in results) else 1)


def _listen() -> Status | None:
    with suppress(WorkerUnavailableError):
        return Client(patience=1.5).status()
    return None
