import sys
import termios
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Annotated

import typer

from appliance.cli.display.commissioning import print_report
from appliance.cli.display.output import complain, out, print_json
from appliance.cli.lists import Columns, Labels, Root, dialect_of
from appliance.cli.options import Bits, Config, Force, Json, Seed, Sources, positive
from appliance.cli.settings import read_settings
from appliance.client import Client
from appliance.core.terminal import err, plain, progress_bar
from appliance.errors import IrispadError
from appliance.learning.targets import TARGET_BPCER
from appliance.model.folder import STARTER
from appliance.service.process import Stop
from appliance.service.stream import judged_frames
from appliance.sources.source import Picture
from appliance.wire.sockets import RunDir

_STREAM = "stream"  # a file of that name is ./stream


def commission(
    folder: Annotated[Path, typer.Option("--out", metavar="DIR", help="Where to write the model.")],
    sources: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="SOURCE...",
            help="One person's recording, video or folder; a dataset folder or CSV list; or `stream`, "
            "for a person before the running camera.",
        ),
    ] = None,
    base: Annotated[
        Path | None, typer.Option(metavar="MODEL", help="Add to this model's people, and keep its network.")
    ] = None,
    vouch: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Keep this person, whom you have seen to wear no textured lens."),
    ] = None,
    forget: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Take this person out of the base model.")
    ] = None,
    allow_thin: Annotated[bool, typer.Option("--allow-thin", help="Accept fewer than five people.")] = False,
    no_life_cue: Annotated[
        bool,
        typer.Option(
            "--no-life-cue", help="For a site without video. A good picture of an eye then gets in."
        ),
    ] = False,
    light_challenge: Annotated[
        bool | None,
        typer.Option(
            "--light-challenge/--no-light-challenge",
            help="The pupil must answer pulses of light, as a video cannot. The default is the base model's.",
        ),
    ] = None,
    target_bpcer: Annotated[
        float, typer.Option(help="The share of live frames that may be stopped.")
    ] = TARGET_BPCER,
    people: Annotated[
        int, typer.Option(min=1, max=100, help="How many people each `stream` stands for, in turn.")
    ] = 1,
    seconds: Annotated[float, typer.Option(callback=positive, help="For each of them.")] = 10,
    source: Sources = None,
    column: Columns = None,
    label: Labels = None,
    root: Root = None,
    seed: Seed = 0,
    force: Force = False,
    json: Json = False,
    bits: Bits = None,
    config: Config = None,
) -> None:
    """Fit a model to one camera, from live eyes alone. Real attacks are used where given."""
    from appliance.learning.commissioning.run import commission_into
    from appliance.learning.commissioning.subjects import subject_of

    if not (sources or base):
        raise IrispadError("give a SOURCE, or a model to fit again as --base")
    sources = sources or []
    count = people * sources.count(_STREAM)
    with progress_bar(animated=not count) as progress:
        done = commission_into(
            folder,
            [Path(each) for each in sources if each != _STREAM],
            dialect_of(column, label, root, read_settings(config, bits).camera),
            base=base or STARTER,
            life_cue=not no_life_cue,
            light_challenge=light_challenge,
            force=force,
            forget=forget or (),
            volunteers=[
                subject_of(f"person {number}", _from_stream(number, count, seconds, source or ()))
                for number in range(1, count + 1)
            ],
            skipped=complain,
            vouch=vouch or (),
            allow_thin=allow_thin,
            target_bpcer=target_bpcer,
            seed=seed,
            progress=progress,
        )
    if json:
        print_json(done.as_json())
    else:
        print_report(done.report, len(done.unreadable))
        out.print(f"\nWrote model {done.model_id} to {plain(folder)}")
        if forget:
            out.print(
                f"It has nothing of {plain(', '.join(forget))}, but older models and recordings do. "
                "Activate it with --delete-old, and delete your own copies."
            )


def _from_stream(number: int, count: int, seconds: float, sources: Collection[str]) -> Iterator[Picture]:
    """Their pictures stay in memory."""
    run_dir = RunDir.find()
    err.print(f"Person {number} of {count}: press Enter when they look into the camera.")
    if sys.stdin.isatty():
        termios.tcflush(sys.stdin, termios.TCIFLUSH)  # a second Enter must not start the next person
    if not sys.stdin.readline() and count > 1:
        raise IrispadError("there is no keyboard to say when each person is there", "Run it in a terminal")
    # Beside a camera, a file that someone left playing is not this person.
    sources = sources or [each.source for each in Client().status().sources if each.live]
    err.print(
        f"Watching {plain(', '.join(sources) or 'the stream')} for {seconds:g} s. "
        "Blink, move a little, and look near and then far."
    )
    for judged in judged_frames(run_dir, Stop(), seconds, sources):
        frame = judged.frame
        yield Picture(
            frame.image,
            frame.sequence,
            frame.stream_time,
            source=frame.source,
            camera=frame.camera,
            due=frame.sent_at,
            recorded=judged.decision,
        )
