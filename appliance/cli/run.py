from collections.abc import Iterator
from contextlib import closing

import typer

from appliance.cli.display import show
from appliance.cli.options import Config, Fps, Json, ModelDir, SourceText
from appliance.cli.output import complain
from appliance.cli.settings import read_settings
from appliance.decision.judge import Judge
from appliance.service.pipeline import run_pipeline
from appliance.sources.opening import camera_device, open_source
from appliance.sources.source import Source, Unreadable
from appliance.wire.decision import Decision, Reason


def run(
    source: SourceText, model: ModelDir = None, fps: Fps = None, json: Json = False, config: Config = None
) -> None:
    """Judge a camera, a video or a folder of images.

    A camera, or a file with --fps, goes through private capture and worker processes.
    Any other file is judged frame by frame, with none dropped.
    """
    settings = read_settings(config)
    if fps or camera_device(source):
        shared = [f"--config={config}"] if config else []
        capture = [*shared, *([f"--fps={fps}"] if fps else []), "--", source]
        with closing(run_pipeline(capture, [*shared, *([f"--model={model}"] if model else [])])) as messages:
            tally = show(messages, json)
    else:
        opened = open_source(source, settings.camera)
        with Judge(settings.load_model(model), settings.runtime) as judge:
            tally = show(_every_frame(opened, judge, json), json)
    if tally.reasons[Reason.UNREADABLE] or tally.reasons[Reason.ERROR]:
        raise typer.Exit(2)


def _every_frame(source: Source, judge: Judge, json: bool) -> Iterator[Decision]:
    for sequence, frame in source.frames():
        if isinstance(frame, Unreadable):
            if json:
                complain(str(frame.error))
            yield frame.decision(source.name, sequence, judge.model.id)
        else:
            yield judge.judge(frame)
