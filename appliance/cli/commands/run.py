import dataclasses
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer
from msgspec.structs import replace

from appliance.cli.display.changes import show_changes
from appliance.cli.display.output import complain
from appliance.cli.display.stream import show
from appliance.cli.options import SOURCE_HELP, Bits, Config, Fps, Json, Loop, ModelDir
from appliance.cli.replays import open_replay
from appliance.cli.settings import read_settings
from appliance.core.read_ahead import read_ahead
from appliance.core.terminal import remark
from appliance.detector import Detector
from appliance.errors import IrispadError
from appliance.model.folder import load_model
from appliance.service.pipeline import run_pipeline
from appliance.sources import recordings
from appliance.sources.camera import is_camera
from appliance.sources.source import Source, Unreadable
from appliance.wire.decision import Decision, Reason
from appliance.wire.events import Event


def run(
    source: Annotated[str, typer.Argument(metavar="SOURCE", help=SOURCE_HELP)],
    model: ModelDir = None,
    fps: Fps = None,
    paced: Annotated[bool, typer.Option("--paced", help="Play a file at its own rate.")] = False,
    loop: Loop = False,
    changes: Annotated[
        bool, typer.Option("--changes", help="Show only where a recording's decisions now differ.")
    ] = False,
    json: Json = False,
    bits: Bits = None,
    config: Config = None,
) -> None:
    """Judge a camera, a recording, a video or a folder of images.

    A camera, or a file that is played at a rate, goes through private capture and worker processes.
    Any other file is judged frame by frame, with none dropped.
    """
    settings = read_settings(config, bits)
    folder, in_time = settings.model_dir(model), bool(fps or paced or loop or is_camera(source))
    if changes:
        if in_time or Path(source).suffix.lower() != recordings.SUFFIX:
            raise IrispadError(
                "--changes compares a recording frame by frame", "Give an .mcap file, and no rate"
            )
        with Detector(load_model(folder), settings.runtime, settings.lockout) as detector:
            show_changes(open_replay(source), detector, json)
        return
    if in_time:
        shared = [f"--config={config}"] if config else []
        chosen = {f"--fps={fps}": fps, "--loop": loop, f"--bits={bits}": bits}
        capture = [*shared, *filter(chosen.get, chosen), "--", source]
        with closing(run_pipeline(capture, [*shared, f"--model={folder}"])) as messages:
            tally = show(messages, json)
    else:
        light = _Light()
        opened = open_replay(source, camera=settings.camera, light=light)
        if source.partition(":")[0] != "simulator":  # its next frame depends on the last decision
            opened = dataclasses.replace(opened, pictures=read_ahead(opened.pictures))
        with Detector(load_model(folder), settings.runtime, settings.lockout) as detector:
            if opened.warning and detector.model.presentation.needs_life:
                remark(f"warning: {opened.warning}")
            tally = show(_every_frame(opened, detector, light, json), json)
    if tally.reasons[Reason.UNREADABLE] or tally.reasons[Reason.ERROR]:
        raise typer.Exit(2)


@dataclasses.dataclass
class _Light:
    """As the last decision asked for it. The simulator's people answer it."""

    is_on: bool = False

    def __call__(self) -> bool:
        return self.is_on


def _every_frame(source: Source, detector: Detector, light: _Light, json: bool) -> Iterator[Decision | Event]:
    events: list[Event] = []
    detector.on_event = events.append
    for picture, decision in detector.replay(source):
        light.is_on = decision.light
        yield from events
        events.clear()
        if isinstance(picture, Unreadable) and json:
            complain(str(picture.error))
        yield decision if isinstance(picture, Unreadable) else replace(decision, eye=picture.eye)
    yield from events
