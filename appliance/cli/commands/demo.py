import itertools
import tempfile
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from appliance.cli.commands.console import PORT, Port, simulated_console
from appliance.cli.display.stream import show
from appliance.cli.options import Json, Seed, positive
from appliance.core.terminal import err, progress_bar
from appliance.learning.commissioning.data import Subject
from appliance.model.folder import load_model, save_model
from appliance.service.pipeline import run_pipeline
from appliance.simulation import clips
from appliance.wire.decision import Decision

_VOLUNTEERS = 6
_POSES = 8


def demo(
    seconds: Annotated[
        float, typer.Option(metavar="N", callback=positive, help="How long to stream.")
    ] = clips.SECONDS,
    console: Annotated[
        bool, typer.Option("--console", help="Do it yourself, in the installer's web page.")
    ] = False,
    port: Port = PORT,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Commission on simulated people, then stream other people and attacks through the real processes."""
    if console:
        simulated_console(port, seed)
        return
    from appliance.learning.commissioning.fit import commission

    err.print(f"Everything here is simulated. Commissioning on {_VOLUNTEERS} live eyes and no real attack.")
    subjects = [
        Subject(f"volunteer {number + 1}", clips.volunteer(seed, number, _POSES))
        for number in range(_VOLUNTEERS)
    ]
    with tempfile.TemporaryDirectory(prefix="irispad-") as scratch:
        folder = Path(scratch, "model")
        with progress_bar() as progress:
            model, _ = commission(subjects, load_model(), seed=seed, progress=progress)
        save_model(model, folder)
        err.print("Streaming strangers, prints, textured lenses, artificial eyes and faithful pictures.")
        with closing(run_pipeline([f"simulator:{seed}"], [f"--model={folder}"])) as messages:
            in_time = itertools.takewhile(
                lambda message: not isinstance(message, Decision) or message.sequence < seconds * clips.FPS,
                messages,
            )
            show(in_time, json, clips.truth_at)
