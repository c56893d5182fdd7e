"""The step that every interface shares: analyse a frame, give it its times, and pass it to the door."""

import time
from collections.abc import Callable, Iterator
from functools import lru_cache
from random import SystemRandom

from msgspec.structs import replace

from appliance.analysis.analyser import Analyser
from appliance.analysis.findings import Analysis, milliseconds_since
from appliance.analysis.stream import StreamAnalyser
from appliance.core.limits import MAX_REMEMBERED
from appliance.decision.clock import Stamp
from appliance.decision.door import Door
from appliance.decision.locks import DEFAULT_LOCKOUT, Lockout
from appliance.model.model import Model
from appliance.sources.source import Picture, Source, Unreadable
from appliance.wire.decision import Decision, Reason
from appliance.wire.events import Event
from appliance.wire.frame import REQUEST_RUN, Frame
from appliance.wire.geometry import Boundaries
from appliance.wire.source_id import SourceId


class StreamJudge:
    """Judges streams of frames with an analyser that its caller closes."""

    def __init__(
        self,
        analyser: Analyser,
        lockout: Lockout = DEFAULT_LOCKOUT,
        on_event: Callable[[Event], object] | None = None,
    ) -> None:
        self.door, self.on_event = Door(analyser.model, lockout, SystemRandom()), on_event
        self.use(analyser)

    def use(self, analyser: Analyser) -> None:
        """Changes the analyser. Attacks and locks stay, but each eye must earn trust and show life again."""
        self.analyser = analyser
        self._stream_of = lru_cache(MAX_REMEMBERED)(lambda _: StreamAnalyser(analyser))
        self.door.use(analyser.model)

    @property
    def model(self) -> Model:
        return self.analyser.model

    def judge(self, frame: Frame, boundaries: Boundaries | None = None, *, stale: bool = False) -> Decision:
        """Judges the next frame of a stream. A `stale` frame is refused without being analysed."""
        return self._step(frame, boundaries, _stamp(frame, frame.sent_at, time.monotonic()), stale)

    def replay(self, source: Source) -> Iterator[tuple[Picture | Unreadable, Decision]]:
        """Judges every frame of a file. Time is the file's own, so a recording is judged as the door did."""
        for picture in source.pictures:
            if isinstance(picture, Unreadable):
                yield picture, picture.decision(source.name, self.model.id)
                continue
            frame, then = source.frame(picture), picture.recorded
            host_time = picture.time if picture.due is None else picture.due
            # A late frame stays stale. One with a `detail` had an impossible time, which is checked anew.
            stale = then is not None and then.reason is Reason.STALE and not then.detail
            yield picture, self._step(frame, None, _stamp(frame, host_time, host_time), stale)
        self.door.end_presentations()
        self.pass_events_on()

    def pass_events_on(self) -> None:
        while self.door.events:
            event = self.door.events.pop(0)
            if self.on_event:
                self.on_event(event)

    def _step(self, frame: Frame, boundaries: Boundaries | None, stamp: Stamp, stale: bool) -> Decision:
        started = time.perf_counter()
        if stale:
            analysis = Analysis(reason=Reason.STALE)
        else:
            analysis = self._stream_of(SourceId.of(frame)).analyse(frame, boundaries)
        decision = timed(self.door.step(frame, analysis, stamp), frame, started)
        self.pass_events_on()
        return decision


def _stamp(frame: Frame, sent_at: float, judged_at: float) -> Stamp:
    is_numbered = (
        not frame.requested and frame.run != REQUEST_RUN
    )  # a program may number requests as it likes
    return Stamp(frame.run, frame.stream_time, sent_at, judged_at, frame.sequence if is_numbered else None)


def timed(decision: Decision, frame: Frame, started: float) -> Decision:
    """Adds the latency, and the time since `started`, which is a `perf_counter` time."""
    return replace(
        decision,
        latency_ms=round(1000 * (time.monotonic() - frame.sent_at), 3),
        timings_ms=replace(decision.timings_ms, total=milliseconds_since(started)),
    )
