from pathlib import Path
from typing import Annotated

import typer
import zmq

from appliance.cli.display.output import out
from appliance.core.outputs import check_output, staged
from appliance.core.terminal import plain
from appliance.errors import IrispadError
from appliance.service.pairings import Pairings, Stage
from appliance.wire.network import Address, KeyFile


def pair(
    name: Annotated[str, typer.Argument(metavar="NAME", help="What the log and `doctor` call the stage.")],
    address: Annotated[
        str, typer.Option(metavar="HOST:PORT", help="Where the stage will find this machine's worker.")
    ],
    key_file: Annotated[Path, typer.Option("--out", metavar="FILE", help="The key file to write.")],
    force: Annotated[
        bool, typer.Option("--force", help="Replace an existing file, and withdraw this NAME's old key.")
    ] = False,
) -> None:
    """Let a recognition stage on another machine in, and write the key file that it needs."""
    public, secret = zmq.curve_keypair()
    stage, worker_at, pairings = Stage.of(name, public), Address.parse(address), Pairings.find()
    if worker_at.host in ("0.0.0.0", "::"):
        raise IrispadError(
            f"a stage cannot connect to {worker_at}", "Give this machine's name or address on the network"
        )
    if (old_keys := pairings.named(name)) and not force:
        raise IrispadError(
            f"{stage.name} is paired already", "Choose another name, or replace its key with `force=True`"
        )
    check_output(key_file, force)
    keys = (key.decode() for key in (pairings.worker_keys()[0], public, secret))
    with staged(key_file, force, private=True) as draft:
        draft.write_text(KeyFile(stage.name, str(worker_at), *keys).text(), "utf-8")
    pairings.add(stage)
    for old in old_keys:
        pairings.remove(old)
    out.print(f"Paired {plain(stage.name)}. Move {plain(key_file)} to its machine, and keep no other copy.")
    out.print(
        "The worker must listen, by --listen or `listen` in its settings. `irispad doctor` checks that."
    )
