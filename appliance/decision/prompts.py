"""Chooses what the person at the door is told. It never sees a score, so every fake gets the same prompts."""

import math
from collections import Counter, deque
from collections.abc import Sequence

from appliance.decision.trust import NEUTRAL
from appliance.model.model import Model
from appliance.wire.decision import Decision, Reason
from appliance.wire.prompt import PROMPTS, Prompt, PromptCode

# In seconds.
_HELD = 1.5  # a prompt is shown for this long, so that it can be read
_WINDOW = 0.6  # the prompt that was needed most often in this time is shown, so a blink changes nothing
_THANKS_FOR = 5.0  # after the last accepted frame
_EYES_SHUT_FOR = 4.0  # the longest wait for somebody who was told to close their eyes
_HELP_AFTER = 15.0  # from the first sight of the iris
_SECOND_TRY = 30.0  # a second `step_away` within this time becomes `ask_for_help`
# Prompts by the seconds that a usable eye has waited. Opening the eyes and refocusing both move the pupil.
_WAITING = (
    (0.9, PromptCode.CLOSE_EYES),
    (4.5, PromptCode.LOOK_NEAR_THEN_FAR),
    (7.0, PromptCode.CLOSE_EYES),
    (10.0, PromptCode.STEP_AWAY),  # an empty view ends the attack, if a live eye was mistaken for one
)
# With the light challenge, the light moves the pupil, and the eyes must stay open to answer it.
_CHALLENGED = ((12.0, PromptCode.STEP_AWAY),)
# A reason that is not listed here is the door's fault, and the person is told to ask for help.
_BY_REASON = {
    None: PromptCode.HOLD_STILL,
    Reason.NO_IRIS: PromptCode.LOOK_AT_CAMERA,
    Reason.BAD_BOUNDARIES: PromptCode.LOOK_AT_CAMERA,
    Reason.UNCLEAR_BOUNDARIES: PromptCode.LOOK_AT_CAMERA,
    Reason.LOOKING_AWAY: PromptCode.LOOK_AT_CAMERA,
    Reason.GLARE: PromptCode.AVOID_GLARE,
    Reason.TOO_FAR: PromptCode.COME_CLOSER,
    Reason.OFF_CENTRE: PromptCode.CENTRE_EYE,
    Reason.OCCLUDED: PromptCode.OPEN_EYE,
    Reason.OUT_OF_FOCUS: PromptCode.HOLD_STILL,
    Reason.NO_TEXTURE: PromptCode.HOLD_STILL,
    Reason.TOO_DARK: PromptCode.COME_CLOSER,
    Reason.UNLIT: PromptCode.HOLD_STILL,
    Reason.TOO_BRIGHT: PromptCode.HOLD_STILL,
    Reason.REPEATED: PromptCode.HOLD_STILL,
    Reason.STALE: PromptCode.HOLD_STILL,
}
_URGENT = (PromptCode.WAIT, PromptCode.THANK_YOU)
_SHUT = (Reason.NO_IRIS, Reason.OCCLUDED, Reason.UNCLEAR_BOUNDARIES)  # how closed eyes look


def prompt_for(reason: Reason | None) -> Prompt:
    """The prompt for a single frame, with no regard to earlier frames."""
    return PROMPTS[_BY_REASON.get(reason, PromptCode.ASK_FOR_HELP)]


class Prompter:
    """One group's prompt, which is held long enough to be read. Times are on the group's clock."""

    def __init__(self) -> None:
        self._visitor = _Visitor()
        self._needs: deque[tuple[float, PromptCode]] = deque(maxlen=200)
        self._code: PromptCode | None = None
        self._shown_at = self._sent_away_at = -math.inf

    @property
    def shown(self) -> Prompt | None:
        return PROMPTS[self._code] if self._code else None

    def step(self, now: float, views: Sequence[Decision], model: Model) -> Prompt | None:
        """`views` has the latest decision of each source. The one that is nearest to acceptance counts."""
        if not views:
            return self.shown or prompt_for(None)
        best = max(views, key=lambda each: (each.accepted, _is_usable(each), each.iris is not None))
        if best.locked_for or self._visitor.has_left(now, model.presentation.empty_view):
            if self._visitor.last_read is PromptCode.STEP_AWAY:
                self._sent_away_at = now
            self._visitor = _Visitor()
        schedule = _CHALLENGED if model.has_light_challenge else _WAITING
        need = PromptCode.WAIT if best.locked_for else self._visitor.need(best, now, schedule)
        if need is PromptCode.STEP_AWAY and now - self._sent_away_at < _SECOND_TRY:
            need = PromptCode.ASK_FOR_HELP
        self._choose(need, now)
        if best.iris and best.reason not in _SHUT:
            self._visitor.last_read = self._code
        return self.shown

    def _choose(self, need: PromptCode, now: float) -> None:
        self._needs.append((now, need))
        while now - self._needs[0][0] > _WINDOW:
            self._needs.popleft()
        may_be_cut_short = self._code in (PromptCode.HOLD_STILL, PromptCode.LOOK_AT_CAMERA)
        if need in _URGENT or (need is PromptCode.CLOSE_EYES and may_be_cut_short):
            self._needs.clear()
        elif now - self._shown_at >= _HELD and need is not self._code:
            need = Counter(code for _, code in reversed(self._needs)).most_common(1)[0][0]
        else:
            return
        if need is not self._code:
            self._code, self._shown_at = need, now


class _Visitor:
    """How long one person has waited. A visitor can outlast a presentation: closed eyes show no iris."""

    def __init__(self) -> None:
        self.last_read: PromptCode | None = None  # the prompt when their eyes were last open
        self._seen_at = self._accepted_at = -math.inf
        self._arrived_at = self._usable_at = math.inf

    def has_left(self, now: float, empty_view: float) -> bool:
        return now - self._seen_at >= (
            _EYES_SHUT_FOR if self.last_read is PromptCode.CLOSE_EYES else empty_view
        )

    def need(self, best: Decision, now: float, schedule: Sequence[tuple[float, PromptCode]]) -> PromptCode:
        if best.iris:
            self._seen_at = now
        if best.accepted:
            self._accepted_at, self._arrived_at, self._usable_at = now, math.inf, math.inf
        if now - self._accepted_at < _THANKS_FOR:
            return PromptCode.THANK_YOU
        if best.iris:
            self._arrived_at = min(self._arrived_at, now)
            if now - self._arrived_at >= _HELP_AFTER:
                return PromptCode.ASK_FOR_HELP
        if _is_usable(best):
            self._usable_at = min(self._usable_at, now)
            due = (code for after, code in reversed(schedule) if now - self._usable_at >= after)
            return next(due, PromptCode.HOLD_STILL)
        if best.reason in _SHUT and self.last_read in (PromptCode.CLOSE_EYES, PromptCode.STEP_AWAY):
            return self.last_read  # they are doing as they were told
        return prompt_for(best.reason).code


def _is_usable(decision: Decision) -> bool:
    return decision.reason is None or decision.reason in NEUTRAL
