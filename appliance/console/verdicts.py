"""A decision, or a finished presentation, in the installer's words."""

import math
from typing import Literal

from appliance.console.words import REASONS, capital
from appliance.wire.decision import Decision, Life, Reason, Verdict
from appliance.wire.events import Cause, Outcome, PresentationEnded

Tone = Literal["good", "bad", "wait", "idle"]

_UNFITTED = (Reason.NOT_COMMISSIONED, Reason.CAMERA_CHANGED)  # the fault of the model, and not of the picture
_OUTCOMES: dict[Outcome, tuple[Tone, str]] = {
    Outcome.ATTACK: ("bad", "Attack"),
    Outcome.ACCEPTED: ("good", "Accepted"),
    Outcome.LOCKED: ("bad", "Locked"),
    Outcome.FAULT: ("bad", "Fault"),
    Outcome.POOR_QUALITY: ("idle", "Poor picture"),
    Outcome.NO_LIFE: ("wait", "No sign of life"),
}
_CAUSES: dict[str, str] = {  # those that add to their outcome's words
    Cause.OTHER_ATTACK: "one came before this eye, or beside it",
    Cause.DROPPED_FRAMES: "too many frames dropped",
    Cause.TOO_FEW_FRAMES: "too few frames",
    Cause.DOUBTFUL_TEXTURE: "some frames looked like a fake",
    Cause.NO_ANSWER_TO_LIGHT: "no answer to the light",
}


def verdict_of(decision: Decision | None) -> tuple[Tone, str, str]:
    """Its tone, a word or two, and what lies behind it."""
    if decision is None:
        return "idle", "Starting", ""
    score = "" if decision.score is None else f"Score {decision.score:.2f}"
    if decision.accepted:
        return "good", "Accepted", score
    if decision.locked_for:
        return "bad", "Locked", f"For another {math.ceil(decision.locked_for)} s"
    if decision.verdict is Verdict.ATTACK:
        return "bad", "Attack", score
    if decision.presentation and decision.presentation.verdict is Verdict.ATTACK:
        return "bad", "Refused", "Until the view has been empty"
    if decision.verdict is Verdict.BONA_FIDE and (life := life_of(decision)) and not life.shown:
        return "wait", "No sign of life yet", score
    if decision.verdict is Verdict.BONA_FIDE:
        return "idle", "Checking", score
    if decision.reason is Reason.NOT_COMMISSIONED:
        return "wait", "Not commissioned", "No eye passes yet"
    if decision.reason is Reason.CAMERA_CHANGED:
        return "bad", "Another camera", "No eye passes"
    return "idle", "Undecided", ""


def life_of(decision: Decision | None) -> Life | None:
    return decision.presentation.life if decision and decision.presentation else None


def guidance_for(reason: Reason | None) -> str:
    if reason is None or reason in _UNFITTED:
        return "The picture is good."
    return f"{capital(REASONS[reason])}: {reason.advice}."


def outcome_of(ended: PresentationEnded) -> tuple[Tone, str]:
    tone, words = _OUTCOMES[ended.outcome]
    if ended.outcome is Outcome.ATTACK and ended.accepted:
        words = "Accepted, then attack"
    if cause := REASONS[ended.reason] if ended.reason else _CAUSES.get(ended.cause or ""):
        words += f": {cause}"
    return tone, words
