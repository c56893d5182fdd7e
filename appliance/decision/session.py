"""All that is kept about one source from frame to frame."""

import time
from dataclasses import replace
from functools import partial
from typing import Protocol

import msgspec

from appliance.analysis.analyser import Analyser
from appliance.analysis.findings import Analysis
from appliance.analysis.locators import GlancingTracker
from appliance.decision.lamp import Lamp, mean_grey
from appliance.decision.life import LifeCue
from appliance.decision.presentation import Evidence
from appliance.decision.repeats import Repeats
from appliance.decision.verdict import decide, unfitted
from appliance.wire.decision import Decision, Reason
from appliance.wire.frame import Frame
from appliance.wire.geometry import Boundaries


class Cue(Protocol):
    """Evidence that no single frame holds. It keeps its own state."""

    def look_ahead(self, frame: Frame, analysis: Analysis) -> None:
        """The part of `observe` that needs no score. It may be called first, while the network runs."""

    def observe(self, frame: Frame, analysis: Analysis) -> Reason | None:
        """A reason takes the frame's score away."""


class Session:
    """`requested` frames come when a program chooses to ask. The others come at a camera's pace."""

    def __init__(self, analyser: Analyser, *, requested: bool = False) -> None:
        self._repeats, self._lamp = Repeats(), Lamp()
        self.evidence = Evidence(analyser.model.presentation, requested)
        self._was_scored = False
        self.use(analyser)

    def use(self, analyser: Analyser) -> None:
        """Keeps attack evidence and clears bona fide evidence."""
        self._analyser, locator = analyser, analyser.inspector.locator
        self._tracker, self._glancing = locator.tracker(), GlancingTracker(locator)
        self.evidence.rule = analyser.model.presentation
        self._life = LifeCue()
        self._cues: list[Cue] = (
            [self._repeats, self._life] if self.evidence.rule.needs_life else [self._repeats]
        )
        self.interrupt()

    def interrupt(self) -> None:
        """For a frame that was not looked at. Like a blink, it may hide a swap."""
        self.evidence.interrupt()

    def judge(self, frame: Frame, boundaries: Boundaries | None = None) -> Decision:
        started, grey = time.perf_counter(), mean_grey(frame.image)
        # Only the life cue can tell that the iris after an unlit frame is the one before it.
        unlit = self.evidence.rule.needs_life and self._lamp.is_off(
            grey, frame.stream_time, self.evidence.max_gap, frame.run
        )
        analysis = Analysis(reason=Reason.UNLIT) if unlit else self._analyse(frame, boundaries)
        if analysis.boundaries:
            self._lamp.lit(grey, frame.stream_time, frame.run)
        decision = decide(self._analyser.model, frame, analysis, started)
        presentation = self.evidence.add(decision, frame.stream_time, self._life.progress)
        accepted = presentation is not None and presentation.accepts(decision.verdict)
        return msgspec.structs.replace(decision, presentation=presentation, accepted=accepted)

    def _analyse(self, frame: Frame, boundaries: Boundaries | None) -> Analysis:
        # A usable frame is mostly followed by another.
        meanwhile = partial(self._look_ahead, frame) if self._was_scored else None
        is_foreign = unfitted(self._analyser.model, frame) is Reason.CAMERA_CHANGED
        tracker = self._glancing if is_foreign else self._tracker
        analysis = self._analyser.analyse(frame.image, boundaries, tracker, meanwhile)
        self._was_scored = analysis.score is not None
        try:
            for cue in self._cues:
                if analysis.reason is not Reason.ERROR and (reason := cue.observe(frame, analysis)):
                    analysis = replace(analysis, reason=reason, score=None)
        except Exception as error:  # as in the Analyser: the eye does not pass, and the stream goes on
            analysis = replace(analysis, reason=Reason.ERROR, score=None, detail=repr(error)[:300])
        return analysis

    def _look_ahead(self, frame: Frame, analysis: Analysis) -> None:
        for cue in self._cues:
            cue.look_ahead(frame, analysis)
