from typing import Annotated

import typer

from appliance.cli.display.output import out
from appliance.core.terminal import plain
from appliance.errors import IrispadError
from appliance.service.pairings import Pairings


def unpair(name: Annotated[str, typer.Argument(metavar="NAME", help="As given to `irispad pair`.")]) -> None:
    """Cut a recognition stage on another machine off, at once."""
    pairings = Pairings.find()
    if not (stages := pairings.named(name)):
        paired = ", ".join(stage.name for stage in pairings.stages())
        raise IrispadError(
            f"no stage called {name!r:.60} is paired in {pairings.folder}", paired and f"These are: {paired}"
        )
    for stage in stages:
        pairings.remove(stage)
    out.print(f"Unpaired {plain(name)}.")
