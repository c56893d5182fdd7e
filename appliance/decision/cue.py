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
    veto: Reason | None = None  # takes the frame's score away
    # The rest is for a cue that must be satisfied before an eye is accepted.
    progress: float | None = None  # from 0 to 1
    light: Pulses = Pulses()  # how the light should pulse until then; the manifest's last cue decides
    cause: Cause = Cause.NO_STRETCH  # what the outcome says if it never is


class Cue(Protocol):
    """It sees every frame of one presentation. A restart of the source, or a reload, makes a new one."""

    def observe(self, seen: Observation) -> Answer: ...
