from contextlib import suppress

from appliance.cli.display.stream import show
from appliance.cli.options import Json
from appliance.core.terminal import err, plain
from appliance.service.pipeline import listening
from appliance.wire.sockets import RunDir


def watch(json: Json = False) -> None:
    """Show the running worker's decisions, until Ctrl-C."""
    run_dir = RunDir.find()
    with suppress(KeyboardInterrupt), listening(run_dir) as messages:
        err.print(f"Watching {plain(run_dir.path)}")
        show(messages, json)
