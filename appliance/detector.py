"""A model and its sessions. The worker, the commands and a user's program each hold one."""

import itertools
import math
import time
from os import PathLike
from pathlib import Path

from msgspec.structs import replace

from appliance.analysis.analyser import Analyser
from appliance.analysis.explanation import Explanation, explain
from appliance.analysis.findings import Analysis
from appliance.core.threads import one_blas_thread
from appliance.decision.guard import Guard
from appliance.decision.locks import DEFAULT_LOCKOUT, Lockout
from appliance.decision.prompts import Prompter
from appliance.decision.pulse import Pulse
from appliance.decision.session import Session
from appliance.decision.verdict import decide
from appliance.errors import BackendError, IrispadError
from appliance.inputs import BoundariesLike, ImageLike, as_boundaries, as_image, check_source
from appliance.model.folder import load_model
from appliance.model.model import Model
from appliance.model.store import Store
from appliance.runtime.choice import AUTO, RuntimeSettings
from appliance.wire.decision import Decision, Reason, Verdict
from appliance.wire.frame import Frame
from appliance.wire.geometry import Boundaries

_MOST_SESSIONS = 64  # beyond that, the longest idle go. The guard remembers their attacks.


class Detector:
    """Judges frames in this process, by default with the activated model. Use each on one thread."""

    def __init__(
        self,
        model: str | PathLike[str] | Model | None = None,
        runtime: RuntimeSettings = AUTO,
        lockout: Lockout = DEFAULT_LOCKOUT,
    ) -> None:
        if not isinstance(model, Model):
            model = load_model(Store.find().active() if model is None else Path(model))
        with one_blas_thread:
            self.analyser, self._settings = Analyser(model, runtime), runtime
        self.guard = Guard(model.presentation, lockout)
        # By source, requested and live, in order of last use.
        self._sessions: dict[tuple[str, bool, bool], tuple[Session, Prompter]] = {}
        self._sequence, self._pulse = itertools.count(), Pulse()
        self._closed = False

    def __enter__(self) -> "Detector":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            self.analyser.close()

    @property
    def model(self) -> Model:
        return self.analyser.model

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
        if at is not None and not math.isfinite(at):
            raise IrispadError(f"a frame's time must be a finite number of seconds, not {at}")
        now, given = time.monotonic(), as_boundaries(boundaries)
        frame = Frame.of(
            as_image(image),
            source=source or "request",
            group=group,
            requested=live,
            run="request",
            sequence=next(self._sequence),
            live=live and source is not None,
            stream_time=now if at is None else float(at),
            sent_at=now,
        )
        self.guard.excuse(self._pulse.lost())
        with one_blas_thread:
            decision = self.judge(frame, given) if source else self.judge_alone(frame, given)
        if at is None:
            self.guard.excuse(time.monotonic() - now)
            if decision.presentation and decision.presentation.verdict is Verdict.ATTACK:
                self._pulse.watch(self.guard.rule.empty_view)
        return decision

    def explain(self, image: ImageLike, boundaries: BoundariesLike | None = None) -> Explanation:
        """Judges a lone picture as `check` does, and shows why. It takes over a hundred times as long."""
        decision = self.check(pixels := as_image(image), boundaries)
        with one_blas_thread:
            return explain(self.analyser, pixels, decision)

    def unlock(self, group: str | None = None) -> list[str]:
        """Lifts the lock on a group or a lone source, or on all. Returns the names that were locked."""
        return self.guard.unlock(group)

    def judge(self, frame: Frame, boundaries: Boundaries | None = None) -> Decision:
        """The next frame of a stream. A camera, a replay and requests of one name share no evidence."""
        key = (frame.source, frame.requested, frame.live)
        if key not in self._sessions:
            self._sessions[key] = Session(self.analyser, requested=frame.requested), Prompter()
        session, prompter = self._sessions[key] = self._sessions.pop(key)
        if len(self._sessions) > _MOST_SESSIONS:
            del self._sessions[next(iter(self._sessions))]
        return self._conclude(frame, session.judge(frame, boundaries), prompter)

    def judge_alone(self, frame: Frame, boundaries: Boundaries | None = None) -> Decision:
        """A lone image, which has no presentation and is never accepted.

        Of two eyes it answers for the clearer, unless only the other is an attack.
        """
        started = time.perf_counter()
        if boundaries:
            return decide(self.model, frame, self.analyser.analyse(frame.image, boundaries), started)
        return max(self._judge_eyes(frame), key=lambda decision: decision.verdict is Verdict.ATTACK)

    def judge_each(self, frame: Frame) -> list[Decision]:
        """A decision for each eye in a lone image, from its left, or one that says that there is none."""
        return sorted(self._judge_eyes(frame), key=lambda decision: decision.iris.x if decision.iris else 0)

    def _judge_eyes(self, frame: Frame) -> list[Decision]:
        started = time.perf_counter()
        return [decide(self.model, frame, eye, started) for eye in self.analyser.analyse_each(frame.image)]

    def refuse(self, frame: Frame, reason: Reason) -> Decision:
        """For a frame that is not to be looked at."""
        session, prompter = self._sessions.get(
            (frame.source, frame.requested, frame.live), (None, Prompter())
        )
        if session:
            session.interrupt()
        return self._conclude(frame, decide(self.model, frame, Analysis(reason=reason)), prompter)

    def swap(self, model: Model) -> None:
        """Keeps attack evidence and clears bona fide evidence. If the new model fails, the old one goes on.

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
            self.guard.rule = self.model.presentation
            for session, _ in self._sessions.values():
                session.use(self.analyser)

    def _conclude(self, frame: Frame, decision: Decision, prompter: Prompter) -> Decision:
        decision, group = self.guard.review(frame, decision)
        prompt = prompter.prompt(decision, group.clock.at_frame, frame.source in group.suspects)
        return replace(decision, prompt=prompt)
