"""Counts a presentation's frames, and says at its end how it went and why."""

from collections import Counter

from msgspec.structs import asdict

from appliance.decision.trust import NEUTRAL
from appliance.wire.decision import Decision, Reason, Verdict
from appliance.wire.events import Cause, Outcome, PresentationBegan, PresentationEnded

FAULTY_SHARE = 1 / 3  # if this share of the frames was dropped or failed, the outcome is a fault
_FROZEN_SHARE = 0.9  # a compressed video repeats many frames too, but not nearly all


class History:
    """The record of one presentation. Times are in seconds from its first frame."""

    def __init__(self, began: PresentationBegan) -> None:
        self.began = began
        self.dropped = 0
        self.attack: Cause | None = None
        self.unfitted: Reason | None = None  # why the model could pass no eye from this source
        self.lacked: Cause | None = None  # the proof of life that was missing at its last usable frame
        self.was_trusted = False
        self.life_after: float | None = None
        self._wait: float | None = None
        self._seconds = 0.0
        self._verdicts: Counter[Verdict] = Counter()
        self._reasons: Counter[Reason] = Counter()
        self._accepted = 0
        self._highest_score: float | None = None
        self._locked = False
        self._model = ""

    def add(self, decision: Decision, age: float) -> None:
        self._model = decision.model
        if decision.iris:
            self._seconds, self._locked = age, self._locked or bool(decision.locked_for)
        if decision.reason is None:
            self._verdicts[decision.verdict] += 1
        elif decision.iris or decision.reason is Reason.ERROR:
            self._reasons[decision.reason] += 1
        if decision.score is not None:
            self._highest_score = max(self._highest_score or 0.0, decision.score)
        if decision.accepted:
            self._accepted += 1
            self._wait = round(age, 3) if self._wait is None else self._wait

    def summary(self) -> PresentationEnded:
        outcome, cause = self._outcome()
        verdicts = {Outcome.ATTACK: Verdict.ATTACK, Outcome.ACCEPTED: Verdict.BONA_FIDE}
        return PresentationEnded(
            **asdict(self.began),
            outcome=outcome,
            cause=cause and cause.value,
            wait=self._wait,
            life_after=self.life_after,
            seconds=round(self._seconds, 2),
            verdict=verdicts.get(outcome, Verdict.UNDECIDED),
            reason=cause if isinstance(cause, Reason) else None,
            frames=self._verdicts.total(),
            accepted=self._accepted,
            dropped=self.dropped,
            highest_score=self._highest_score,
            locked=self._locked,
            model=self._model,
        )

    def _outcome(self) -> tuple[Outcome, Cause | Reason | None]:
        if self.attack:
            return Outcome.ATTACK, self.attack
        if self._accepted:
            return Outcome.ACCEPTED, None
        if self._locked:
            return Outcome.LOCKED, Cause.REPEATED_ATTACKS
        if fault := self._fault():
            return Outcome.FAULT, fault
        unusable = Counter({reason: n for reason, n in self._reasons.items() if reason not in NEUTRAL})
        if self._verdicts.total() >= unusable.total():
            if self.was_trusted:
                return Outcome.NO_LIFE, self.lacked or Cause.DOUBTFUL_TEXTURE
            if self._verdicts[Verdict.BONA_FIDE] > self._verdicts[Verdict.ATTACK] > unusable.total():
                return Outcome.NO_LIFE, Cause.DOUBTFUL_TEXTURE
        return Outcome.POOR_QUALITY, unusable.most_common(1)[0][0] if unusable else Cause.TOO_FEW_FRAMES

    def _fault(self) -> Cause | Reason | None:
        if self.unfitted:
            return self.unfitted
        frames, errors = self._verdicts.total() + self._reasons.total(), self._reasons[Reason.ERROR]
        if errors + self.dropped >= FAULTY_SHARE * (frames + self.dropped):
            return Reason.ERROR if errors > self.dropped else Cause.DROPPED_FRAMES
        # A feed that was frozen from the start has too few different frames to earn trust.
        frozen_share = _FROZEN_SHARE if self.was_trusted else FAULTY_SHARE
        return Reason.REPEATED if self._reasons[Reason.REPEATED] >= frozen_share * frames else None
