from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from appliance.cli.display.output import out, print_json
from appliance.cli.options import Config, Json
from appliance.cli.settings import read_service_settings
from appliance.core.terminal import err, plain, progress_bar
from appliance.errors import IrispadError


def activate(
    folder: Annotated[Path | None, typer.Argument(metavar="DIR", help="A model folder.")] = None,
    previous: Annotated[bool, typer.Option("--previous", help="Go back to the model before.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Even if it is not fit to use.")] = False,
    delete_old: Annotated[
        bool, typer.Option("--delete-old", help="Delete every stored model but the active one.")
    ] = False,
    json: Json = False,
    config: Config = None,
) -> None:
    """Verify a model, build its engine if need be, and have the worker take it up without a restart."""
    from appliance.deployment import activation

    if (folder and previous) or not (folder or previous or delete_old):
        raise IrispadError("give either a model folder or --previous, or --delete-old alone")
    result, lines, kept = {}, [], list[str]()
    if folder or previous:
        with progress_bar() as progress:
            done = activation.activate(folder, read_service_settings(config).runtime, progress, force)
        result, lines = asdict(done), [str(done)]
        if done.warning:
            err.print(plain(done.warning))
    if delete_old:
        result["deleted"], kept = activation.delete_old_models()
        lines.append(f"Deleted the old models: {', '.join(result['deleted']) or 'none'}.")
    if json:
        print_json(result)
    else:
        out.print(*map(plain, lines), sep="\n")
    if kept:
        raise IrispadError(
            f"the old model {', '.join(kept)} was not deleted: the worker runs it or would start with it",
            "Restart the worker with no model in its command line or settings, and delete again",
        )
