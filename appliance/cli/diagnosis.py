"""`doctor`'s checks. Each returns what it found, or raises an error that says how to fix it."""

import os
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

from appliance.analysis.analyser import Analyser
from appliance.cli.settings import Settings, read_settings
from appliance.core.places import SYSTEM_RUN, SYSTEM_SETTINGS
from appliance.decision.outcome import FAULTY_SHARE
from appliance.errors import IrispadError
from appliance.model.folder import load_model
from appliance.model.model import Model
from appliance.runtime.choice import RuntimeSettings
from appliance.service.health import unfitted
from appliance.service.lamps import check_lamp
from appliance.service.pairings import Pairings
from appliance.service.pipeline import listening
from appliance.wire.decision import Decision, Reason
from appliance.wire.events import Cause, advice_for
from appliance.wire.messages import Fault, Status
from appliance.wire.sockets import RunDir

_DROPS = {
    "name_in_use": "Give each camera, and each of its views, a name of its own",
    "too_many_sources": "Run fewer sources",
    "malformed": "See the worker's log",
}
_LISTEN, _LISTEN_AT_MOST = 1.0, 5.0  # seconds; an overloaded worker sends its status late


def commissioned(model: Model) -> str:
    fitted_on = model.fitted_on
    if fitted_on is None:
        raise IrispadError(
            f"{model.id} is not commissioned, so no eye will pass: {Reason.NOT_COMMISSIONED.advice}"
        )
    if fitted_on.objection:
        raise IrispadError(f"{model.id} is {fitted_on.objection}", "Commission again")
    if fitted_on.thin:
        raise IrispadError(
            f"{model.id} is thin: it saw only {fitted_on.people} of five people", "Commission on more"
        )
    if not model.presentation.needs_life:
        raise IrispadError(
            f"{model.id} does not ask for life, so a good picture of an eye will pass",
            "Commission without --no-life-cue",
        )
    challenge = ". It has the light's challenge, so it needs a light" * model.has_light_challenge
    return f"{model.id}, fitted on {fitted_on.people} people at {fitted_on.equipment}{challenge}"


def runtime(model: Model, settings: RuntimeSettings) -> str:
    with Analyser(model, settings) as analyser:
        return f"{analyser.runtime} gives the known answers. It runs because {analyser.why_runtime}"


def _start(command: str, unit: str) -> str:
    installed = RunDir.find().path == SYSTEM_RUN
    return f"See `systemctl status {unit}`" if installed else f"Start `irispad {command}`"


def worker(status: Status | None, chosen: Callable[[], Model]) -> str:
    if status is None:
        raise IrispadError(f"none answers at {RunDir.find().path}", _start("worker", "irispad-worker"))
    model, running = chosen(), f"it runs model {status.model} on {status.runtime}"
    if status.model != model.id:
        raise IrispadError(f"{running}, not model {model.id}", f"Run `irispad activate {model.folder}`")
    if status.starts_with != status.model_dir and load_model(Path(status.starts_with)).id != status.model:
        raise IrispadError(
            f"{running}, but a restart would load {status.starts_with}",
            "Activate the one that you want, and name no model in the worker's command line or settings",
        )
    if not (status.received or status.sources or status.requests):
        raise IrispadError(f"{running}, but has had no frame", _start("capture", "'irispad-capture@*'"))
    asked = f" and {status.requests} requests" * bool(status.requests)
    return f"{running}, and has decided {status.decided} of {status.received} frames{asked}"


def frames() -> str:
    """What a second of the stream shows, that its totals do not."""
    statuses, reasons = _listen()
    if len(statuses) < 2:
        raise IrispadError(f"the worker has been busy for {_LISTEN_AT_MOST:g} s", "Lower the machine's load")
    first, last = statuses[0], statuses[-1]
    dropping = Counter(last.dropped) - Counter(first.dropped)
    if cause := next((cause for cause in dropping if cause in _DROPS), None):
        raise IrispadError(f"frames are being dropped as {cause}", _DROPS[cause])
    totals = Counter(source for source, _ in reasons)
    for (source, reason), count in Counter(reasons).items():
        if reason in (Reason.STALE, Reason.ERROR, Reason.REPEATED) and 2 * count > totals[source]:
            raise IrispadError(f"most frames of {source} are {reason}: {reason.advice}")
    lost = last.lost - first.lost
    sent = last.received - first.received + lost + last.requests - first.requests
    missed = lost + dropping["superseded"] + sum(reason is Reason.STALE for _, reason in reasons)
    if missed and missed >= FAULTY_SHARE * sent:
        raise IrispadError(
            f"{missed} of the last {sent} frames were dropped, as {advice_for(Cause.DROPPED_FRAMES)}"
        )
    return f"{len(reasons)} were decided and {missed} dropped in {last.sent_at - first.sent_at:.1f} s"


def _listen() -> tuple[list[Status], list[tuple[str, Reason | None]]]:
    """The worker's statuses, and the source and reason of each decision between them."""
    end, statuses, reasons = time.monotonic() + _LISTEN_AT_MOST, [], []
    with listening(RunDir.find()) as messages:
        for message in messages:
            if isinstance(message, Status):
                statuses.append(message)
            elif isinstance(message, Decision) and statuses:
                reasons.append((message.source, message.reason))
            if time.monotonic() > end or (statuses and statuses[-1].sent_at - statuses[0].sent_at >= _LISTEN):
                break
    return statuses, reasons


def light(settings: Settings) -> str:
    """The lamp of these settings, and that of each installed camera."""
    cameras = sorted(SYSTEM_SETTINGS.with_name("cameras").glob("*.toml"))
    lamps = {each.light: None for each in (settings, *map(read_settings, cameras)) if each.light.device}
    return ", ".join(map(check_lamp, lamps or [settings.light]))


def _once_each(findings: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
    """From pairs of a source and its finding, to pairs of sources and the finding that they share."""
    sources = defaultdict(list)
    for source, finding in findings:
        sources[finding].append(source)
    return [(", ".join(names), finding) for finding, names in sources.items()]


def cameras(status: Status | None, chosen: Callable[[], Model]) -> str:
    if not (live := [source for source in status.sources if source.live] if status else []):
        return "none runs here: the frames come by request" if status and status.requests else _devices()
    if found := _once_each((each.source, f"{each.fault}: {each.detail}") for each in live if each.fault):
        faults = [f"{sources} {'are' if ', ' in sources else 'is'} {fault}" for sources, fault in found]
        gone = any(each.fault is Fault.SILENT for each in live)
        raise IrispadError("; ".join(faults), "Start it or, if it is retired, restart the worker" * gone)
    if chosen().fitted_on and (why := unfitted(chosen(), live)):
        raise IrispadError(why, "Commission on this camera")
    return ", ".join(
        f"{each.source} gives {each.width}x{each.height} "
        + ("by request" if each.requested else f"at {each.fps:.0f} fps")
        for each in live
    )


def _devices() -> str:
    devices = sorted(Path("/dev").glob("video*"))
    if not devices:
        raise IrispadError("there is no /dev/video device", "Plug in the camera")
    if not (usable := [str(device) for device in devices if os.access(device, os.R_OK | os.W_OK)]):
        raise IrispadError(f"no permission to use {devices[0]}", "Join the `video` group")
    return f"{', '.join(usable)}, not yet captured"


def locks(status: Status) -> str:
    if status.locks:
        left = ", ".join(f"{each.group} for {each.seconds_left:.0f} s more" for each in status.locks)
        raise IrispadError(
            f"repeated attacks have locked {left}", "See the log, then wait or run `irispad unlock`"
        )
    return "nothing is locked"


def stages(status: Status) -> str:
    """The recognition stages on other machines."""
    if status.listens_on is None:
        if paired := [stage.name for stage in Pairings.find().stages()]:
            raise IrispadError(
                f"the worker does not listen, so it cannot serve {', '.join(paired)}",
                "Start it with --listen or with `listen` under [worker], or run `irispad unpair`",
            )
        return "none is paired, and the worker does not listen on the network"
    if not status.stages:
        raise IrispadError(
            f"the worker listens on {status.listens_on}, but none is paired", "Run `irispad pair`"
        )
    return f"the worker listens on {status.listens_on}: " + ", ".join(
        f"{each.stage} has not connected"
        if each.silent_for is None
        else f"{each.stage} was heard from {each.address} {each.silent_for:.0f} s ago"
        for each in status.stages
    )


def storage(status: Status) -> str:
    if status.troubles:
        raise IrispadError("; ".join(status.troubles), "Make room, or run `irispad install` again")
    return "attacks and locks will outlive a restart"


def drift(status: Status) -> str:
    if not status.has_baseline:
        return "it is not watched, since the model stores no spread. `irispad commission` stores one"
    if changes := [f"on {each.source}, {change.text}" for each in status.drift for change in each.changes]:
        raise IrispadError("; ".join(changes))
    return (
        ", ".join(
            f"{each.source} is as it was at commissioning"
            if each.presentations >= each.needed
            else f"{each.source} has had {each.presentations} of the {each.needed} presentations needed"
            for each in status.drift
        )
        or "no presentation has ended yet"
    )
