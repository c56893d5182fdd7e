"""Arguments that several commands share."""

import math
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option


def positive(value: float | None) -> float | None:
    if value is not None and not 0.001 <= value < math.inf:
        raise BadParameter("it must be a number above zero")
    return value


SourceText = Annotated[
    str,
    Argument(
        metavar="SOURCE", help="A video, a folder of images, a camera (0 or /dev/video0), or `simulator`."
    ),
]
ModelDir = Annotated[
    Path | None,
    Option("--model", metavar="DIR", help="Without one, the starter model scores but passes no eye."),
]
Config = Annotated[Path | None, Option("--config", metavar="FILE", help="A TOML file of settings.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object a line.")]
Force = Annotated[bool, Option("--force", help="Replace an existing output.")]
Fps = Annotated[
    float | None, Option("--fps", metavar="N", callback=positive, help="Play a file at this rate.")
]
Seed = Annotated[int, Option(min=0, help="The same seed gives the same result.")]
