"""All that is kept about one source from frame to frame."""

import math
import time
from dataclasses import replace

import msgspec

from appliance.analysis.analyser import Analyser
from appliance.analysis.findings import Analysis
from appliance.decision.cue import Cue, Observation
from appliance.decision.lamp import Lamp, mean_grey
from appliance.decision.life import LifeCue
from appliance.decision.presentation import Evidence
from appliance.decision.repeats import RepeatsCue
from appliance.decision.verdict import decide, unfitted
from appliance.model.cues import RepeatsSpec
from appliance.model.life_spec import LifeSpec
from appliance.wire.decision import Decision, Reason
from appliance.wire.frame import Frame
from appliance.wire.geometry import Boundaries

_LARGE = 1280  # pixels a side
_SEARCH_EVERY = 0.5  # seconds: several times within the empty view that ends an attack


class Session:
    """`requested` frames come when a program chooses to ask. The others come at a camera's pace."""

    def __init__(self, analyser: Analyser, *, requested: bool = False) -> None:
        self._repeats, self._lamp = RepeatsCue(RepeatsSpec()), Lamp()
        self.evidence = Evidence(analyser.model.presentation, requested)
        self._empty_at = -math.inf
        self.use(analyser)

    def use(self, analyser: Analyser) -> None:
        """Keeps attack evidence and clears bona fide evidence."""
        self._analyser, self._tracker = analyser, analyser.inspector.locator.tracker()
        self.evidence.rule = analyser.model.presentation
        self._life = LifeCue(LifeSpec())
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
        rationed = boundaries is None and self._is_rationed(frame)
        if rationed and 0 <= frame.stream_time - self._empty_at < _SEARCH_EVERY:
            return Analysis(reason=Reason.NO_IRIS)
        analysis = self._analyser.analyse(frame.image, boundaries, self._tracker)
        self._empty_at = frame.stream_time if rationed and analysis.reason is Reason.NO_IRIS else -math.inf
        try:
            for cue in self._cues:
                if analysis.reason is not Reason.ERROR and (
                    reason := cue.observe(Observation(frame.stream_time, frame.image, analysis)).veto
                ):
                    analysis = replace(analysis, reason=reason, score=None)
        except Exception as error:  # as in the Analyser: the eye does not pass, and the stream goes on
            analysis = replace(analysis, reason=Reason.ERROR, score=None, detail=repr(error)[:300])
        return analysis

    def _is_rationed(self, frame: Frame) -> bool:
        """A large frame is slow to search, and one that cannot be accepted must not hold up other sources."""
        is_large = max(frame.width, frame.height) > _LARGE
        return is_large and unfitted(self._analyser.model, frame) is Reason.CAMERA_CHANGED
