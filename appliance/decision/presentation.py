"""A presentation in progress: one eye's stay in front of one source."""

from appliance.decision.cue import Observation
from appliance.decision.cues import Cues
from appliance.decision.light import LONGEST_BLINK, Pulses
from appliance.decision.outcome import History
from appliance.decision.trust import Trust
from appliance.decision.verdict import decide
from appliance.model.model import Model
from appliance.wire.decision import Decision, Life, Presentation, Reason, Verdict
from appliance.wire.events import PresentationBegan
from appliance.wire.frame import Frame


class OpenPresentation:
    """A presentation is bona fide while it has trust and every cue is satisfied, unless it is an attack."""

    def __init__(self, began: PresentationBegan, time: float, model: Model) -> None:
        self.history, self._began_at, self.age = History(began), time, 0.0
        self._frames = 0
        self._seen_at, self._hidden_for = time, 0.0  # when its iris was last seen, and seconds hidden since
        self.start_over(model)

    def start_over(self, model: Model) -> None:
        """After a restart or a reload, the eye must earn its trust and show life again."""
        self._model, self._cues = model, Cues(model)
        self.trust = Trust(model.presentation, self.history.began.requested)

    def judge(self, frame: Frame, seen: Observation) -> Decision:
        """Returns the frame's own verdict. The group adds acceptance, the lock, the prompt and the light."""
        decision = decide(self._model, frame, self._cues.observe(seen))
        self.age = seen.time - self._began_at
        self._frames += decision.verdict is not Verdict.UNDECIDED
        self.trust.add(decision, seen.time)
        history, unsatisfied = self.history, self._cues.unsatisfied
        history.was_trusted |= self.trust.is_earned
        if decision.iris:
            self._seen_at, history.unfitted = seen.time, self._model.unfitted_for(frame)
        if decision.reason is not Reason.UNLIT:
            self._hidden_for = seen.time - self._seen_at
        if decision.verdict is Verdict.BONA_FIDE and unsatisfied:
            history.lacked = unsatisfied.cause
        if history.life_after is None and self._cues.progress == 1:
            history.life_after = round(self.age, 3)
        return decision

    @property
    def light_wish(self) -> Pulses | None:
        """How the light should pulse now, or None.

        An attack gets pulses like any eye that is still waiting, so the light does not reveal the verdict.
        """
        if not self._cues.proofs or not (self.history.attack or self._cues.unsatisfied):
            return None
        wish = self._cues.proofs[-1].light
        return wish if self._hidden_for <= (LONGEST_BLINK if wish.through_blinks else 0.0) else None

    @property
    def state(self) -> Presentation:
        """The presentation's state, in the form that a decision carries."""
        progress, life = self._cues.progress, None
        if self._model.presentation.needs_life:
            life = Life(progress == 1, round(progress, 2), self.history.life_after)
        if self.history.attack:
            verdict = Verdict.ATTACK
        elif self.trust.is_earned and (life is None or life.shown):
            verdict = Verdict.BONA_FIDE
        else:
            verdict = Verdict.UNDECIDED
        return Presentation(self.history.began.presentation, verdict, self._frames, life)
