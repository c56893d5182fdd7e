"""What a cue is shown, and what it answers. A cue finds evidence that no single frame holds."""

from typing import NamedTuple, Protocol

from appliance.analysis.findings import Analysis
from appliance.core.arrays import Image
from appliance.wire.decision import Reason


class Observation(NamedTuple):
    time: float  # in seconds; it never runs backwards
    image: Image
    analysis: Analysis


class Answer(NamedTuple):
    veto: Reason | None = None  # takes the frame's score away
    progress: float | None = None  # from 0 to 1, for a cue that must be satisfied before an eye is accepted


class Cue(Protocol):
    """It sees every frame of one source, and keeps its own state. A restart or a reload makes a new one."""

    def observe(self, seen: Observation) -> Answer: ...
