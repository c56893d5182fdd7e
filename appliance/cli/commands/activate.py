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
    json: Json = False,
    config: Config = None,
) -> None:
    """Verify a model, build its engine if need be, and have the worker take it up without a restart."""
    from appliance.deployment import activation

    if bool(folder) == previous:
        raise IrispadError("give either a model folder or --previous")
    with progress_bar() as progress:
        done = activation.activate(folder, read_service_settings(config).runtime, progress)
    if json:
        print_json(done)
    else:
        out.print(str(done))
    if done.warning:
        err.print(plain(done.warning))
