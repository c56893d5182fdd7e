"""Drives the door's state machine with scripts of verdicts and no pixels, for tests and measurements.

A script has a letter for each frame: see `ANALYSES`. A space is a frame that never comes, and | is a restart
of the capture.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache
from random import Random
from typing import Any

from appliance.analysis.findings import Analysis
from appliance.decision.clock import Stamp
from appliance.decision.door import Door
from appliance.decision.locks import DEFAULT_LOCKOUT, Lockout
from appliance.model.cues import CueSpec
from appliance.model.fitted_on import FittedOn
from appliance.model.folder import load_model
from appliance.model.manifest import PresentationRule
from appliance.wire.decision import Decision, Reason
from appliance.wire.events import PresentationEnded
from appliance.wire.frame import Frame
from appliance.wire.geometry import Boundaries, Circle

_EYE = Boundaries(Circle(8, 8, 2), Circle(8, 8, 6))
_ELSEWHERE = _EYE.mapped(1, 6)
ANALYSES = {
    "b": Analysis(_EYE, score=0.1),
    "a": Analysis(_EYE, score=0.9),
    "B": Analysis(_ELSEWHERE, score=0.1),
    "A": Analysis(_ELSEWHERE, score=0.9),
    "f": Analysis(_EYE, reason=Reason.TOO_FAR),
    "o": Analysis(_EYE, reason=Reason.OCCLUDED),
    "r": Analysis(_EYE, reason=Reason.REPEATED),
    "e": Analysis(reason=Reason.ERROR),
    "s": Analysis(reason=Reason.STALE),
    ".": Analysis(reason=Reason.NO_IRIS),
}
NO_LIFE_NEEDED = PresentationRule(needs_life=False, frames_needed=6)

_starter = cache(load_model)


class ScriptedDoor:
    """The host's clock is `now`, and keeps pace with the frames."""

    def __init__(
        self,
        rule: PresentationRule = NO_LIFE_NEEDED,
        lockout: Lockout = DEFAULT_LOCKOUT,
        cues: tuple[CueSpec, ...] = (),
        fps: float = 10,
    ) -> None:
        fitted_on = FittedOn(people=5, frames=5, real_attack_frames=0, thin=False, frame_sizes=((16, 16),))
        self.model = replace(_starter(), fitted_on=fitted_on, presentation=rule, cues=cues)
        self.door, self._fps = Door(self.model, lockout, Random(0)), fps
        self.sequence = self._restarts = 0

    @property
    def now(self) -> float:
        return self.sequence / self._fps

    @property
    def ended(self) -> list[PresentationEnded]:
        return [event for event in self.door.events if isinstance(event, PresentationEnded)]

    def show(self, script: str, source: str = "left", **fields: Any) -> list[Decision]:
        return list(self.play({source: script}, **fields))

    def show_all(self, scripts: Mapping[str, str], **fields: Any) -> dict[str, list[Decision]]:
        decisions = list(self.play(scripts, **fields))
        return {source: [each for each in decisions if each.source == source] for source in scripts}

    def play(self, scripts: Mapping[str, str], **fields: Any) -> Iterator[Decision]:
        """`fields` are the frames'."""
        for letters in zip(*scripts.values(), strict=True):
            self.sequence += 1
            self._restarts += "|" in letters
            for source, letter in zip(scripts, letters, strict=True):
                if letter in ANALYSES:
                    yield self.step(letter, source, **fields)

    def step(self, letter: str, source: str = "left", **fields: Any) -> Decision:
        """One frame, with no time passing."""
        usual: dict[str, Any] = {
            "run": str(self._restarts),
            "live": True,
            "stream_time": self.now,
            "sent_at": self.now,
        }
        pixels = memoryview(bytes(256))
        frame = Frame(
            width=16, height=16, pixels=pixels, source=source, sequence=self.sequence, **usual | fields
        )
        sequence = None if frame.requested else frame.sequence
        stamp = Stamp(frame.run, frame.stream_time, frame.sent_at, self.now, sequence)
        return self.door.step(frame, replace(ANALYSES[letter], timings={}), stamp)
