"""What a cue is shown, and what it answers. A cue finds evidence that no single frame holds."""

from typing import NamedTuple, Protocol

from appliance.analysis.findings import Analysis
from appliance.core.arrays import Image
from appliance.decision.light import Pulses
from appliance.wire.decision import Reason
from appliance.wire.events import Cause


class Observation(NamedTuple):
    time: float  # in seconds; it never runs backwards
    image: Image
    analysis: Analysis
    light: bool = False  # whether the door asked for its light to be on when this frame came


class Answer(NamedTuple):
    veto: Reason | None = None  # if set, the frame loses its score, for this reason
    # The rest is for a cue that must be satisfied before an eye is accepted.
    progress: float | None = None  # from 0 to 1
    light: Pulses = Pulses()  # how the light should pulse until then; the manifest's last cue decides
    cause: Cause = Cause.NO_STRETCH  # the cause that the outcome gives if the cue is never satisfied


class Cue(Protocol):
    """A cue sees every frame of one presentation. It is made anew after a source's restart or a reload."""

    def observe(self, seen: Observation) -> Answer: ...
