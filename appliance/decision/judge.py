"""The one path from pixels to a verdict."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from appliance.decision.presentation import Evidence
from appliance.decision.repeats import Repeats
from appliance.errors import BackendError
from appliance.iris.locate import Tracker, locate, shows_eye
from appliance.iris.quality import measure
from appliance.model.manifest import VggSpec
from appliance.model.model import Model
from appliance.runtime.choice import AUTO, RuntimeSettings
from appliance.wire.decision import Decision, Reason, Timings, Verdict
from appliance.wire.frame import Frame
from appliance.wire.geometry import Boundaries


@dataclass
class _Stream:
    evidence: Evidence
    tracker: Tracker = field(default_factory=Tracker)
    repeats: Repeats = field(default_factory=Repeats)


@dataclass
class _Findings:
    """A decision's fields and times, as far as the frame got."""

    fields: dict[str, Any] = field(default_factory=dict)
    timings: dict[str, float] = field(default_factory=dict)

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.timings[stage] = round(1000 * (time.perf_counter() - start), 3)


class Judge:
    """Keeps each source's tracker and presentation. It knows nothing of sockets or staleness."""

    def __init__(self, model: Model, runtime: RuntimeSettings = AUTO, *, quality_gate: bool = True) -> None:
        self._quality_gate = quality_gate  # `evaluate` lifts it, to compare with the papers
        self.failure: BackendError | None = None  # once set, every frame with an eye is `undecided`
        self._settings = runtime
        self._streams: dict[tuple[str, bool, bool], _Stream] = {}  # by source, requested and live
        self._start(model)

    def __enter__(self) -> "Judge":
        return self

    def __exit__(self, *_: object) -> None:
        self._extractor.close()

    def judge(
        self, frame: Frame, boundaries: Boundaries | None = None, *, requested: bool = False
    ) -> Decision:
        """The next frame of a stream. A camera, a replay and requests of one name share no evidence."""
        key = (frame.source, requested, frame.live)
        if key not in self._streams:
            self._streams[key] = _Stream(Evidence(requested))
        stream = self._streams[key]
        decision = self._decide(frame, boundaries, stream)
        presentation = stream.evidence.add(decision, frame.stream_time)
        accepted = presentation is not None and presentation.accepts(decision.verdict)
        return replace(decision, presentation=presentation, accepted=accepted)

    def judge_alone(self, frame: Frame, boundaries: Boundaries | None = None) -> Decision:
        """A lone image, which has no presentation and is never accepted."""
        return self._decide(frame, boundaries, None)

    def refuse(self, frame: Frame, reason: Reason, *, requested: bool = False) -> Decision:
        """For a frame that is not to be looked at. Like a blink, it may hide a swap."""
        if stream := self._streams.get((frame.source, requested, frame.live)):
            stream.evidence.interrupt()
        return self._about(frame, verdict=Verdict.UNDECIDED, reason=reason)

    def forget(self, source: str, *, requested: bool = False) -> None:
        for live in (False, True):
            self._streams.pop((source, requested, live), None)

    def swap(self, model: Model) -> None:
        """Suspicion stays and trust goes. If the new model does not start, the old one goes on.

        The old one stops first: a small board has no room for two, and CUDA's contexts must nest.
        """
        for stream in self._streams.values():
            stream.evidence.interrupt()
        self._extractor.close()
        try:
            self._start(model)
        except Exception:
            self.failure = BackendError(f"model {self.model.id} does not start again")
            self._start(self.model)
            self.failure = None
            raise

    @property
    def suspects(self) -> set[str]:
        """The cameras that an attack has not yet left."""
        return {
            source
            for (source, requested, live), stream in self._streams.items()
            if live and not requested and stream.evidence.verdict is Verdict.ATTACK
        }

    def suspect(self, camera: str) -> None:
        self._streams[camera, False, True] = _Stream(Evidence(suspected=True))

    def _start(self, model: Model) -> None:
        self._extractor = model.start(self._settings)
        self.model, self.runtime, self.why_runtime = model, self._extractor.runner.name, self._extractor.why

    def _decide(self, frame: Frame, boundaries: Boundaries | None, stream: _Stream | None) -> Decision:
        found = _Findings()
        with found.timing("total"):
            try:
                outcome = self._examine(frame, boundaries, stream, found)
            except Exception as error:  # whatever it was, the eye does not pass and the stream goes on
                outcome = Reason.ERROR
                if isinstance(error, BackendError):
                    self.failure = self.failure or error
                found.fields["detail"] = f"{type(error).__name__}: {error}"[:300]
        verdict, reason = (Verdict.UNDECIDED, outcome) if isinstance(outcome, Reason) else (outcome, None)
        return self._about(
            frame, verdict=verdict, reason=reason, timings_ms=Timings(**found.timings), **found.fields
        )

    def _examine(
        self, frame: Frame, boundaries: Boundaries | None, stream: _Stream | None, found: _Findings
    ) -> Verdict | Reason:
        image, given = frame.image, boundaries is not None
        if boundaries is None:
            with found.timing("locate"):
                boundaries = stream.tracker.locate(image) if stream else locate(image)
        elif not boundaries.fit(frame.width, frame.height):
            return Reason.BAD_BOUNDARIES
        if boundaries is None:
            if self._quality_gate or isinstance(self.model.extractor, VggSpec):
                return Reason.NO_IRIS
        else:
            found.fields.update(pupil=boundaries.pupil, iris=boundaries.iris)
            if stream and stream.repeats.seen_before(image, boundaries.iris):
                return Reason.REPEATED
            with found.timing("quality"):
                quality = found.fields["quality"] = measure(image, boundaries)
                if self._quality_gate and (refusal := self.model.quality_limits.refusal(quality)):
                    return refusal
                # Inside too large a circle, a lens is too small a part of the regions to be noticed.
                if given and not shows_eye(image, boundaries):
                    return Reason.BAD_BOUNDARIES

        with found.timing("regions"):
            tensors = self._extractor.prepare(image, boundaries)
        with found.timing("network"):
            features = self._extractor.infer(tensors)
        with found.timing("classify"):
            score = round(float(self.model.classifier.scores(features)[0]), 6)
        if not 0 <= score <= 1:
            raise ArithmeticError("the score is not finite")
        found.fields["score"] = score

        if self.model.fitted_on is None:
            return Reason.NOT_COMMISSIONED
        if frame.live and not self.model.fitted_on.covers((frame.width, frame.height), frame.camera):
            return Reason.CAMERA_CHANGED
        return Verdict.BONA_FIDE if score < 0.5 else Verdict.ATTACK

    def _about(self, frame: Frame, **fields: Any) -> Decision:
        return Decision(
            source=frame.source,
            sequence=frame.sequence,
            run=frame.run,
            live=frame.live,
            sent_at=frame.sent_at,
            path=frame.path,
            model=self.model.id,
            latency_ms=round(1000 * (time.monotonic() - frame.sent_at), 3),
            **fields,
        )
