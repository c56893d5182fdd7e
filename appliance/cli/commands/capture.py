from contextlib import nullcontext
from dataclasses import replace
from typing import Annotated

import typer
from msgspec import structs

from appliance.cli.options import SOURCE_HELP, Bits, Config, Fps, Loop
from appliance.cli.replays import open_replay
from appliance.cli.settings import read_settings
from appliance.core.files import text_of
from appliance.errors import IrispadError
from appliance.service.capture import keep_capturing, play
from appliance.service.lamps import check_lamp
from appliance.service.light_follower import LightFollower
from appliance.service.process import Stop
from appliance.sources.camera import camera_name, is_camera, open_camera
from appliance.sources.source import Source
from appliance.wire.sockets import RunDir


def capture(
    source: Annotated[
        str | None, typer.Argument(metavar="SOURCE", help=f"{SOURCE_HELP} Else the settings' device.")
    ] = None,
    name: Annotated[str | None, typer.Option(help="The source's name in decisions.")] = None,
    fps: Fps = None,
    loop: Loop = False,
    wait: Annotated[
        bool, typer.Option("--wait", help="Keep trying a camera or lamp that fails at the start.")
    ] = False,
    bits: Bits = None,
    config: Config = None,
) -> None:
    """Publish a source's frames to the worker, and drive its lamp. A file plays at its own rate."""
    stop, settings = Stop.on_signals(), read_settings(config, bits)
    camera = settings.camera
    if source is None and camera.device is None:
        raise IrispadError("there is no SOURCE", "Give one, or set `device` under [camera] in the settings")
    text, name = str(camera.device if source is None else source), name and text_of(name)
    if is_camera(text) and (fps or loop):
        raise IrispadError(
            f"{'--fps' if fps else '--loop'} is for files",
            "Set a camera's rate with `fps` under [camera] in the settings",
        )
    if not wait:
        check_lamp(settings.light)
    run_dir = RunDir.find()
    light = LightFollower(run_dir, lamp=settings.light)

    def open_file() -> Source:
        opened = open_replay(text, name, structs.replace(camera, fps=fps or camera.fps), light)
        light.group = opened.name
        return opened

    with light if settings.light.device or not is_camera(text) else nullcontext():
        if not is_camera(text):
            raise typer.Exit(2 if play(open_file, run_dir, stop, fps, loop) else 0)
        light.group = called = name or camera_name(text)
        light.live = True
        keep_capturing(
            lambda: replace(open_camera(text, camera), name=called),
            list(camera.views) or [called],
            run_dir,
            stop,
            wait,
            called if camera.views else None,
        )
