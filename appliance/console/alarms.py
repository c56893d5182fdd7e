"""Whatever keeps the door from working, in words."""

from collections.abc import Iterator

from msgspec import Struct

from appliance.console.feed import camera_of
from appliance.console.models import Installed
from appliance.console.verdicts import Tone
from appliance.console.words import capital
from appliance.wire.messages import Fault, Status

FAULTS = {
    Fault.UNPLUGGED: "is unplugged",
    Fault.STALLED: "has stalled",
    Fault.FROZEN: "is frozen",
    Fault.UNUSABLE: "cannot be used",
    Fault.SILENT: "is silent",
}


class Alarm(Struct, frozen=True):
    tone: Tone
    text: str
    unlock: str | None = None  # the group whose lock can be lifted


def alarms_of(status: Status | None, model: Installed | None) -> Iterator[Alarm]:
    """Their text has no running numbers, since a screen reader reads every change aloud."""
    if status is None:
        yield Alarm("bad", "The worker does not answer, so no eye can pass. Run irispad doctor.")
        return
    # The demo's model is simulated. Before a real camera, such a model gets the camera's alarm.
    if model and (fitted_on := model.manifest.fitted_on) and fitted_on.flaws and not fitted_on.simulated:
        yield Alarm("bad", "The model in service is not fit to use. Commission again.")
    for source in status.sources:
        if source.fault:
            yield Alarm("bad", f"Camera {camera_of(source)} {FAULTS[source.fault]}, so no eye can pass it.")
        elif model and model.is_foreign(source):
            yield Alarm(
                "bad",
                f"Camera {camera_of(source)} is not the one that the model was fitted on. Commission it.",
            )
    for group in sorted({lock.group for lock in status.locks}):
        yield Alarm("bad", f"After repeated attacks, {group} is locked.", group)
    for drift in status.drift:
        if drift.changes:
            yield Alarm("wait", f"Camera {camera_of(drift)} has drifted since commissioning. See Health.")
    for trouble in status.troubles:
        yield Alarm("wait", f"{capital(trouble)}.")


def drift_of(status: Status) -> Iterator[str]:
    if not status.has_baseline:
        yield "Not watched until a new model is commissioned."
    for each in status.drift:
        for change in each.changes:
            yield f"On {camera_of(each)}, {change.text.replace('_', ' ')}."
        if each.presentations < each.needed:
            yield f"On {camera_of(each)}, {each.presentations} of {each.needed} presentations have come."
        elif not each.changes:
            yield f"On {camera_of(each)}, nothing has changed."
