"""The Detector, which runs a model for a user's program, for the worker and for the commands."""

import itertools
import time
from collections.abc import Callable
from numbers import Real
from os import PathLike
from pathlib import Path

from appliance.analysis.analyser import Analyser
from appliance.analysis.explanation import Explanation, explain
from appliance.core.limits import MAX_SECONDS
from appliance.core.stalls import StallDetector
from appliance.core.threads import one_blas_thread
from appliance.decision.locks import DEFAULT_LOCKOUT, Lockout
from appliance.decision.verdict import decide
from appliance.errors import BackendError, IrispadError
from appliance.inputs import BoundariesLike, ImageLike, as_boundaries, as_image, check_source
from appliance.model.folder import load_model
from appliance.model.model import Model
from appliance.model.store import Store
from appliance.runtime.choice import AUTO, RuntimeSettings
from appliance.streams import StreamJudge, timed
from appliance.wire.decision import Decision, Verdict
from appliance.wire.events import Event
from appliance.wire.frame import REQUEST_RUN, Frame
from appliance.wire.geometry import Boundaries


class Detector(StreamJudge):
    """Judges frames in this process, by default with the activated model. Use each detector on one thread.

    `on_event` is called when a presentation or a lock begins or ends.
    """

    def __init__(
        self,
        model: str | PathLike[str] | Model | None = None,
        runtime: RuntimeSettings = AUTO,
        lockout: Lockout = DEFAULT_LOCKOUT,
        on_event: Callable[[Event], object] | None = None,
    ) -> None:
        if not isinstance(model, Model):
            model = load_model(Store.find().active() if model is None else Path(model))
        with one_blas_thread():
            super().__init__(Analyser(model, runtime), lockout, on_event)
        self._settings, self._sequence, self._stalls = runtime, itertools.count(), StallDetector()
        self._closed = False

    def __enter__(self) -> "Detector":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Also ends the presentations that are in progress."""
        if not self._closed:
            self._closed = True
            self.analyser.close()
            self.door.end_presentations()
            self.pass_events_on()

    def check(
        self,
        image: ImageLike,
        boundaries: BoundariesLike | None = None,
        source: str | None = None,
        *,
        group: str | None = None,
        at: float | None = None,
        live: bool = True,
    ) -> Decision:
        """Judges one frame: a grey or colour array, or a file's path.

        With `boundaries` there is no search. Frames that name a `source` build up a presentation, so only
        they can be `accepted`. Sources that name one `group` see one person, and share attacks and locks.
        `at` is when the frame was taken, in seconds, and by default now. Frames that come from a file are
        not `live`: they are judged as `irispad run` judges them.
        """
        if self._closed:
            raise IrispadError("the detector is closed")
        check_source(source, group)
        if at is not None and not (isinstance(at, Real | float) and abs(at) <= MAX_SECONDS):
            raise IrispadError(
                f"`at` must be a finite number of seconds up to {MAX_SECONDS:g}, not {at!r:.40}"
            )
        now, given = time.monotonic(), as_boundaries(boundaries)
        frame = Frame.of(
            as_image(image),
            source=source or "request",
            group=group,
            requested=live,
            run=REQUEST_RUN,
            sequence=next(self._sequence),
            live=live and source is not None,
            stream_time=now if at is None else float(at),
            sent_at=now,
        )
        self.door.was_down(self._stalls.lost(), now)
        if at is None:  # with `at`, frames may come from a queue, so the caller's pauses mean nothing
            self.door.idle(now)
        with one_blas_thread():
            decision = self.judge(frame, given) if source else self.judge_alone(frame, given)
        if at is None:  # a slow answer, or a suspended process, delays the caller's next frame
            self.door.was_down((done := time.monotonic()) - now, done)
            if decision.presentation and decision.presentation.verdict is Verdict.ATTACK:
                self._stalls.watch(self.model.presentation.empty_view)
        return decision

    def explain(self, image: ImageLike, boundaries: BoundariesLike | None = None) -> Explanation:
        """Judges a lone picture as `check` does, and shows why. It takes over a hundred times as long."""
        decision = self.check(pixels := as_image(image), boundaries)
        with one_blas_thread():
            return explain(self.analyser, pixels, decision)

    def unlock(self, group: str | None = None) -> list[str]:
        """Lifts the lock on a group or a lone source, or on all. Returns the names that were locked."""
        lifted = self.door.unlock(group, time.monotonic())
        self.pass_events_on()
        return lifted

    def judge_alone(self, frame: Frame, boundaries: Boundaries | None = None) -> Decision:
        """Judges a lone image, which has no presentation and is never accepted.

        If the image has two eyes, the decision is for the clearer one, unless only the other is an attack.
        """
        started = time.perf_counter()
        if boundaries:
            return timed(
                decide(self.model, frame, self.analyser.analyse(frame.image, boundaries)), frame, started
            )
        return max(self._judge_eyes(frame), key=lambda decision: decision.verdict is Verdict.ATTACK)

    def judge_each(self, frame: Frame) -> list[Decision]:
        """A decision for each eye in a lone image, from left to right, or one that says there is no eye."""
        return sorted(self._judge_eyes(frame), key=lambda decision: decision.iris.x if decision.iris else 0)

    def _judge_eyes(self, frame: Frame) -> list[Decision]:
        started = time.perf_counter()
        eyes = self.analyser.analyse_each(frame.image)
        return [timed(decide(self.model, frame, eye), frame, started) for eye in eyes]

    def swap(self, model: Model) -> None:
        """Changes the model, as `use` does. If the new model fails, the old one starts again in its place.

        The old one stops first: a small board has no room for two, and CUDA's contexts must nest.
        """
        old = self.analyser
        old.close()
        try:
            self.analyser = Analyser(model, self._settings)
        except Exception:
            old.failure = BackendError(f"model {old.model.id} does not start again")
            self.analyser = Analyser(old.model, self._settings)
            raise
        finally:
            self.use(self.analyser)
