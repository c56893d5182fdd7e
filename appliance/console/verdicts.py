"""A decision, or a finished presentation, in the installer's words."""

import math
from typing import Literal

from appliance.console.words import REASONS, capital
from appliance.wire.decision import Decision, Life, Reason, Verdict
from appliance.wire.events import Cause, Outcome, PresentationEnded

Tone = Literal["good", "bad", "wait", "idle"]

_SHUT = "Door stays shut"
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
    """Its tone, a word or two, and what the door does."""
    if decision is None:
        return "idle", "Starting", ""
    score = "" if decision.score is None else f" · Score {decision.score:.2f}"
    if decision.accepted:
        return "good", "Accepted", f"Door may open{score}"
    if decision.locked_for:
        return "bad", "Locked", f"{_SHUT} for {math.ceil(decision.locked_for)} s"
    if decision.verdict is Verdict.ATTACK:
        return "bad", "Attack", _SHUT + score
    if _follows_an_attack(decision):
        return "bad", "Refused", _SHUT
    if decision.verdict is Verdict.BONA_FIDE and _lacks_life(decision):
        return "wait", "No sign of life yet", _SHUT
    if decision.verdict is Verdict.BONA_FIDE:
        return "idle", "Checking", _SHUT + score
    if decision.reason is Reason.NOT_COMMISSIONED:
        return "wait", "Not commissioned", _SHUT
    if decision.reason is Reason.CAMERA_CHANGED:
        return "bad", "Another camera", _SHUT
    return "idle", "Undecided", _SHUT


def life_of(decision: Decision | None) -> Life | None:
    return decision.presentation.life if decision and decision.presentation else None


def guidance_for(decision: Decision) -> str:
    """Why the door does that, or what to change."""
    if decision.accepted:
        return "A live eye. Recognition decides who it is."
    if decision.locked_for:
        return "There were too many attacks. Wait, or press Unlock."
    if decision.verdict is Verdict.ATTACK:
        return "The iris looks like a fake."
    if _follows_an_attack(decision):
        return "An attack was seen. The view must first be empty."
    if decision.reason in _UNFITTED:
        return "The picture is good."
    if decision.reason:
        return f"{capital(REASONS[decision.reason])}: {decision.reason.advice}."
    if _lacks_life(decision):
        return "It looks like an eye, but has not moved like one."
    return "A few more good frames are needed."


def _follows_an_attack(decision: Decision) -> bool:
    return bool(decision.presentation and decision.presentation.verdict is Verdict.ATTACK)


def _lacks_life(decision: Decision) -> bool:
    return bool((life := life_of(decision)) and not life.shown)


def outcome_of(ended: PresentationEnded) -> tuple[Tone, str]:
    if ended.reason is Reason.NOT_COMMISSIONED:  # as everyone is who steps up to be recorded
        return "idle", "Not commissioned"
    tone, words = _OUTCOMES[ended.outcome]
    if ended.outcome is Outcome.ATTACK and ended.accepted:
        words = "Accepted, then attack"
    if cause := REASONS[ended.reason] if ended.reason else _CAUSES.get(ended.cause or ""):
        words += f": {cause}"
    return tone, words
