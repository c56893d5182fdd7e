from contextlib import suppress
from pathlib import Path

from appliance.cli.display.output import out
from appliance.client import Client
from appliance.core.terminal import err, plain
from appliance.errors import IrispadError
from appliance.model.folder import read_manifest


def reload() -> None:
    """Have the worker read its model again. It keeps the old one if the new one fails."""
    with Client() as client:
        out.print(f"The worker runs model {client.reload()}.")
        with suppress(IrispadError):  # the worker's folder may be closed to this user
            fitted_on = read_manifest(Path(client.status().model_dir)).fitted_on
            if fitted_on and fitted_on.objection:
                err.print(plain(f"It is {fitted_on.objection}."))
