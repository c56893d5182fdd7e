import os
import tempfile
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from appliance.cli.display.output import out
from appliance.cli.options import Config
from appliance.cli.replays import simulated
from appliance.cli.settings import read_service_settings
from appliance.core import places
from appliance.core.terminal import err, plain
from appliance.errors import needs_extra
from appliance.runtime.choice import CPU, RuntimeSettings
from appliance.service.capture import play
from appliance.service.light_follower import LightFollower
from appliance.service.pipeline import child_process
from appliance.service.process import in_background
from appliance.simulation.clips import Stage
from appliance.wire.sockets import RunDir

PORT = 8470
Port = Annotated[
    int, typer.Option(min=0, max=65535, help="The console's, on loopback. 0 takes any free one.")
]


def console(port: Port = PORT, config: Config = None) -> None:
    """Serve a web page for aiming the camera, commissioning and watching, until Ctrl-C."""
    _serve(port, places.own_state(), read_service_settings(config).runtime, None)


def simulated_console(port: int, seed: int) -> None:
    """A private appliance that has not been commissioned. Only recordings that are kept outlive it."""
    with tempfile.TemporaryDirectory(prefix="irispad-") as scratch:
        os.environ.update(IRISPAD_RUN_DIR=scratch, IRISPAD_STATE_DIR=scratch)
        run_dir = RunDir.find()
        stage = Stage(seed, light := LightFollower(run_dir))
        source = simulated(stage.images())
        light.group = source.name
        with child_process(run_dir, "worker"), light, in_background(partial(play, lambda: source, run_dir)):
            _serve(port, Path(scratch), CPU, stage)


def _serve(port: int, state: Path, runtime: RuntimeSettings, stage: Stage | None) -> None:
    with needs_extra("console"):
        from appliance.console.server import Server
    from appliance.console.commissioning import Commissioning
    from appliance.console.feed import Feed
    from appliance.console.terminal import Terminal, claimed

    def say(text: str) -> None:
        err.print(plain(text))

    os.nice(5)  # the worker comes first
    terminal, folder = Terminal(say), state / "console"
    with (
        claimed(folder) as leave_address,
        Server(port) as server,
        Commissioning(folder, places.own_state() / "recordings", runtime, say) as commissioning,
        Feed(RunDir.find(), commissioning.hear) as feed,
        server.serving(feed, commissioning, stage),
    ):
        leave_address(server.url)
        out.print(server.url)
        err.print(
            "Open that address, which is the key too: keep it to yourself. From a laptop, first run\n"
            f"  ssh -L {server.port}:127.0.0.1:{server.port} {os.uname().nodename}\n"
            "On a phone, set up that port forward in an SSH app. Ctrl-C ends the console."
        )
        terminal.attend(commissioning)
