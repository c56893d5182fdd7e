from itertools import groupby
from typing import Annotated

import typer

from appliance.cli.display.output import out, print_json
from appliance.cli.options import Json
from appliance.core.terminal import plain
from appliance.errors import IrispadError
from appliance.sources.camera import device_path
from appliance.sources.v4l2.formats import FORMATS
from appliance.sources.v4l2.survey import Camera, best_settings, describe, find_cameras


def cameras(
    device: Annotated[str | None, typer.Argument(help="Only this camera, such as 0 or /dev/video0.")] = None,
    settings: Annotated[
        bool, typer.Option("--settings", help="Print only the settings, to save as a file.")
    ] = False,
    json: Json = False,
) -> None:
    """List the cameras with their modes and controls, and print settings for the best one."""
    if settings and json:
        raise IrispadError("--settings prints TOML, so it cannot go with --json")
    found = find_cameras() if device is None else [describe(device_path(device))]
    if json:
        for camera in found:
            print_json(camera)
        return
    if not settings:
        for camera in found:
            _print_camera(camera)
    best = best_settings(found)
    if not settings:
        out.print("# Save these as a file, with `irispad cameras --settings`, and give it to --config.")
    out.print(best, end="")


def _print_camera(camera: Camera) -> None:
    if camera.problem:
        out.print(f"{plain(camera.device)}: {plain(camera.problem)}\n")
        return
    out.print(plain(f"{camera.device}: {camera.product} ({camera.driver})"), style="bold")
    if camera.link:
        out.print(f"  also {plain(camera.link)}")
    for name, modes in groupby(camera.modes, key=lambda mode: mode.format):
        if name not in FORMATS:
            continue
        for mode in modes:
            rates = ", ".join(f"{rate:g}" for rate in mode.rates)
            out.print(f"  {name:<5} {mode.size:<10} {rates and f'{rates} fps'}".rstrip())
    if others := dict.fromkeys(mode.format for mode in camera.modes if mode.format not in FORMATS):
        out.print(f"  Formats that irispad cannot read: {plain(', '.join(others))}")
    for control in camera.controls:
        setting = f"{control.name} = {camera.values.get(control.name, '?')}"
        out.print(f"  {setting:<36} # {plain(control.choices)}; default {control.default}")
    out.print()
