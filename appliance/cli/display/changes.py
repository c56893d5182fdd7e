"""Shows where a model decides otherwise than a recording's did."""

from collections import Counter

from rich.text import Text

from appliance.cli.display.output import describe, out, print_json
from appliance.core.terminal import err, plain
from appliance.detector import Detector
from appliance.sources.source import Picture, Source
from appliance.wire.decision import Decision


def show_changes(recording: Source, detector: Detector, as_json: bool) -> None:
    changes: Counter[tuple[str, str]] = Counter()
    frames = accepted_then = accepted_now = 0
    for picture, now in detector.replay(recording):
        if not (isinstance(picture, Picture) and (then := picture.recorded)):
            continue
        frames, accepted_then, accepted_now = (
            frames + 1,
            accepted_then + then.accepted,
            accepted_now + now.accepted,
        )
        if _verdict(then) == _verdict(now):
            continue
        changes[_verdict(then), _verdict(now)] += 1
        if as_json:
            print_json({"recorded": then, "decision": now})
        else:
            where = f"{now.sequence:>6}  {plain(now.source)}  was {_verdict(then)}, now "
            out.print(Text.assemble(where, describe(now)))

    console = err if as_json else out
    console.print(
        f"\nModel {detector.model.id} changes {changes.total()} of {frames} decisions", style="bold"
    )
    for (before, after), count in changes.most_common():
        console.print(f"{count:>7}  {before} to {after}")
    console.print(f"Accepted: {accepted_then} frames then, {accepted_now} now")


def _verdict(decision: Decision) -> str:
    return str(decision.reason or decision.verdict)
