from typing import Annotated

import typer

from appliance.cli.display.output import out
from appliance.client import Client
from appliance.core.files import text_of
from appliance.core.terminal import plain
from appliance.errors import IrispadError


def unlock(
    name: Annotated[
        str | None, typer.Argument(metavar="NAME", help="A group, or a source that has none. Else all.")
    ] = None,
) -> None:
    """Lift the lock that repeated attacks put on a door."""
    with Client() as client:
        if lifted := client.unlock(name and text_of(name)):
            out.print(f"Unlocked {plain(', '.join(lifted))}.")
        elif locked := sorted({each.group for each in client.status().locks}):
            raise IrispadError(f"{name} has no lock of its own", f"These are locked: {', '.join(locked)}")
        else:
            out.print("Nothing is locked.")
