"""Analyses the frames of one source in turn, and spares the work that an earlier frame makes needless."""

import math

from appliance.analysis.analyser import Analyser
from appliance.analysis.findings import Analysis
from appliance.analysis.strobe import Strobe, mean_grey
from appliance.wire.decision import Reason
from appliance.wire.frame import Frame
from appliance.wire.geometry import Boundaries

_LARGE = 1280  # pixels a side
_SEARCH_EVERY = 0.5  # seconds: several searches fit into the time of empty view that ends an attack


class StreamAnalyser:
    def __init__(self, analyser: Analyser) -> None:
        self._analyser, self._tracker = analyser, analyser.inspector.locator.tracker()
        self._strobe, self._empty_at = Strobe(), -math.inf

    def analyse(self, frame: Frame, boundaries: Boundaries | None) -> Analysis:
        rule = self._analyser.model.presentation
        if not rule.needs_life:  # only the life cue can tell that the same iris returns after a dark frame
            return self._search(frame, boundaries)
        grey = mean_grey(frame.image)
        if self._strobe.is_off(grey, frame.stream_time, rule.longest_gap(frame.requested), frame.run):
            return Analysis(reason=Reason.UNLIT)
        analysis = self._search(frame, boundaries)
        if analysis.boundaries:
            self._strobe.lit(grey, frame.stream_time, frame.run)
        return analysis

    def _search(self, frame: Frame, boundaries: Boundaries | None) -> Analysis:
        throttled = boundaries is None and self._throttles_search(frame)
        if throttled and 0 <= frame.stream_time - self._empty_at < _SEARCH_EVERY:
            return Analysis(reason=Reason.NO_IRIS)
        analysis = self._analyser.analyse(frame.image, boundaries, self._tracker)
        self._empty_at = frame.stream_time if throttled and analysis.reason is Reason.NO_IRIS else -math.inf
        return analysis

    def _throttles_search(self, frame: Frame) -> bool:
        """True for large frames that the model cannot accept: searching them would delay other sources."""
        is_large = max(frame.width, frame.height) > _LARGE
        return is_large and self._analyser.model.unfitted_for(frame) is Reason.CAMERA_CHANGED
