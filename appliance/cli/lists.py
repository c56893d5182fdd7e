"""The flags that say how to read a user's lists."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from appliance.datasets.reading import Pairs, dialect_for
from appliance.datasets.tables import Dialect
from appliance.errors import IrispadError
from appliance.sources.camera_settings import CameraSettings
from appliance.sources.opening import AS_SAVED

_PANEL = "Reading a list"

DATASET_HELP = "A CSV list, or a folder with bona_fide/ and attack/."
Datasets = Annotated[list[Path], Argument(metavar="DATASET...", help=DATASET_HELP)]
Columns = Annotated[
    list[str] | None,
    Option(
        "--column", metavar="OURS=THEIRS", rich_help_panel=_PANEL, help="Such as path=filename, or label=2."
    ),
]
Labels = Annotated[
    list[str] | None,
    Option(
        "--label",
        metavar="THEIRS=OURS",
        rich_help_panel=_PANEL,
        help="Such as clear=bona_fide, 1=attack or other=skip.",
    ),
]
Root = Annotated[
    Path | None,
    Option(
        "--root", metavar="DIR", rich_help_panel=_PANEL, help="Where the paths start, if not beside the list."
    ),
]


def dialect_of(
    columns: list[str] | None, labels: list[str] | None, root: Path | None, camera: CameraSettings = AS_SAVED
) -> Dialect:
    return dialect_for(_pairs(columns), _pairs(labels), root, camera)


def _pairs(flags: list[str] | None) -> Pairs:
    if lone := [flag for flag in flags or () if "=" not in flag]:
        raise IrispadError(f"{lone[0]} has no =", "Write it as in --column path=filename or --label 1=attack")
    return [flag.rpartition("=")[::2] for flag in flags or ()]
