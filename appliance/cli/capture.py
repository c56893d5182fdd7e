from dataclasses import replace
from typing import Annotated

import typer

from appliance.cli.options import Config, Fps, SourceText
from appliance.cli.settings import read_settings
from appliance.errors import IrispadError
from appliance.service import capture as service
from appliance.service.process import stop_event
from appliance.sources.opening import camera_device, open_source
from appliance.sources.source import text_of
from appliance.wire.sockets import RunDir


def capture(
    source: SourceText,
    name: Annotated[str | None, typer.Option(help="The source's name in decisions.")] = None,
    fps: Fps = None,
    config: Config = None,
) -> None:
    """Publish a source's frames to the worker. A file plays at its own rate."""
    if fps and camera_device(source):
        raise IrispadError(
            "--fps is for files", "Set a camera's rate with `fps` under [camera] in the settings"
        )
    stop = stop_event()
    opened = open_source(source, read_settings(config).camera)
    if service.capture(replace(opened, name=text_of(name or opened.name)), RunDir.find(), stop, fps):
        raise typer.Exit(2)
