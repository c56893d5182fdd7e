import time
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from appliance.cli.display.output import out
from appliance.cli.options import Force, Sources, positive
from appliance.core.outputs import check_output
from appliance.core.terminal import err, plain
from appliance.errors import IrispadError
from appliance.service.process import Stop
from appliance.service.stream import judged_frames
from appliance.sources.recordings import SUFFIX, Recorder, is_finished
from appliance.wire.sockets import RunDir

_SILENCE = 2.0  # seconds
_INDEX_BYTES = 100  # for each frame, written at the end


def record(
    path: Annotated[Path, typer.Argument(metavar="OUT", help=f"A file ending in {SUFFIX}.")],
    seconds: Annotated[
        float | None,
        typer.Option(metavar="N", callback=positive, help="Stop this long after the first frame."),
    ] = None,
    max_mb: Annotated[float, typer.Option(metavar="N", callback=positive, help="Stop at this size.")] = 1000,
    source: Sources = None,
    force: Force = False,
) -> None:
    """Save the running worker's frames and decisions, losslessly, until a limit or Ctrl-C."""
    if path.suffix.lower() != SUFFIX or path.is_dir():
        raise IrispadError(f"a recording is a file that ends in {SUFFIX}", f"Try {path}{SUFFIX}")
    check_output(path, force, is_finished)
    stop, missed = Stop.on_signals(), 0
    latest: dict[str, tuple[str, int]] = {}
    frames = judged_frames(RunDir.find(), stop, seconds, source or ())
    err.print("Waiting for frames...")
    with Recorder(path, force) as recorder, closing(frames):
        for judged in frames:
            frame = judged.frame
            if recorder.size + frame.area + _INDEX_BYTES * (recorder.frames + 10) > 1e6 * max_mb:
                err.print(f"Stopped at the limit of {max_mb:g} MB, which --max-mb sets.")
                break
            if not recorder.frames:
                err.print("Recording. Ctrl-C ends it.")
            recorder.add(judged)
            heard_at = time.monotonic()
            run, sequence = latest.get(frame.source, ("", 0))
            missed += frame.sequence - sequence - 1 if run == frame.run and not frame.requested else 0
            latest[frame.source] = frame.run, frame.sequence
    if not recorder.frames:
        raise IrispadError("no frame was recorded")
    names = plain(", ".join(latest))
    out.print(f"Wrote {recorder.frames} frames of {names} to {plain(path)} ({recorder.size / 1e6:.1f} MB)")
    if (silence := time.monotonic() - heard_at) > _SILENCE:
        err.print(f"No frame came in the last {silence:.0f} s. Run `irispad doctor`.", style="yellow")
    if missed:
        out.print(f"{missed} frames between them were dropped, by the worker or on the way here.")
