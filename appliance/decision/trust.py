"""Adds up one source's verdicts, so that a print does not get a new try with every frame."""

from appliance.model.manifest import PresentationRule
from appliance.wire.decision import Decision, Reason, Verdict
from appliance.wire.geometry import Circle

NEUTRAL = (Reason.REPEATED, Reason.UNLIT)  # such frames count neither for an eye nor against it


def suspicion_after(suspicion: float, verdict: Verdict, rule: PresentationRule) -> float:
    """The suspicion after one more verdict. Attack frames raise it, and bona fide ones lower it slowly."""
    if verdict is Verdict.BONA_FIDE:
        return max(suspicion - rule.suspicion_forgiven, 0.0)
    return suspicion + (verdict is Verdict.ATTACK)


class Trust:
    """Trust grows with bona fide frames, and needs one unbroken view of one eye."""

    def __init__(self, rule: PresentationRule, requested: bool) -> None:
        self._rule, self._longest_gap = rule, rule.longest_gap(requested)
        self._level = self._scored_frames = 0
        self._since = self._time = 0.0
        self._last_scored: tuple[float, Circle] | None = None  # its time and its iris

    @property
    def is_earned(self) -> bool:
        rule = self._rule
        has_lasted = self._time - self._since >= rule.trust_seconds or not rule.needs_life
        return self._level >= rule.trust_needed and self._scored_frames >= rule.frames_needed and has_lasted

    def clear(self) -> None:
        self._level = 0

    def add(self, decision: Decision, time: float) -> None:
        self._time = time
        if decision.verdict is Verdict.UNDECIDED or not decision.iris:
            if decision.reason not in NEUTRAL:
                self.clear()
            return
        if not self._continues(decision.iris, time):
            self.clear()
        self._last_scored, self._scored_frames = (time, decision.iris), self._scored_frames + 1
        if not self._level:
            self._since = time
        rule = self._rule
        if decision.verdict is Verdict.BONA_FIDE:
            # It rises past what is needed, so that one stray frame does not interrupt a trusted eye.
            self._level = min(self._level + 1, rule.trust_needed + rule.trust_lost)
        else:
            self._level = max(self._level - rule.trust_lost, 0)

    def _continues(self, iris: Circle, time: float) -> bool:
        if self._last_scored is None:
            return False
        then, before = self._last_scored
        is_in_place = iris.distance(before) <= 0.5 * before.r and abs(iris.r - before.r) <= 0.2 * before.r
        return is_in_place and time - then <= self._longest_gap
