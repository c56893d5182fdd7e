from pathlib import Path
from typing import Annotated

import typer

from appliance.cli.display.output import out
from appliance.cli.settings import read_settings
from appliance.core.places import SYSTEM_SETTINGS
from appliance.core.terminal import plain
from appliance.deployment import install as deployment
from appliance.model.folder import load_model

_NEXT = """
Plug in the camera. Then:

  sudo irispad cameras --settings | sudo tee /etc/irispad/cameras/door.toml
  sudo usermod --append --groups irispad $USER    # and log in again
  sudo systemctl enable --now irispad.target irispad-capture@door
  irispad doctor"""


def install(
    root: Annotated[
        Path, typer.Option(metavar="DIR", help="Only write the files, under this folder, as for an image.")
    ] = Path("/"),
    model: Annotated[
        Path | None, typer.Option(metavar="DIR", help="With --root: the model that the image starts with.")
    ] = None,
) -> None:
    """Install the systemd units, the service's user and example settings. It needs root."""
    settings = root / SYSTEM_SETTINGS.relative_to("/")
    listens = settings.exists() and read_settings(settings).worker.listen is not None
    cameras = sorted(settings.with_name("cameras").glob("*.toml"))
    lamps = {path.stem: lamp for path in cameras if (lamp := read_settings(path).light).device}
    for line in deployment.install(root, load_model(model) if model else None, lamps, listens):
        out.print(plain(line))
    if root == Path("/"):
        out.print(_NEXT)
