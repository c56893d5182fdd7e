"""What happened at a door. The log, the metrics and the displays only report these events."""

from msgspec import Struct

from appliance.wire.decision import Reason, Verdict
from appliance.wire.str_enum import StrEnum


class Outcome(StrEnum):
    """How a presentation ended. The first that applies is given."""

    ATTACK = "attack"
    ACCEPTED = "accepted"
    LOCKED = "locked"
    FAULT = "fault"
    POOR_QUALITY = "poor_quality"
    NO_LIFE = "no_life"


class Cause(StrEnum):
    """Why a presentation had its outcome, where no frame's `Reason` says it."""

    TEXTURE = "texture"
    OTHER_ATTACK = "other_attack"
    REPEATED_ATTACKS = "repeated_attacks"
    DROPPED_FRAMES = "dropped_frames"
    TOO_FEW_FRAMES = "too_few_frames"
    DOUBTFUL_TEXTURE = "doubtful_texture"
    NO_STRETCH = "no_stretch"
    NO_ANSWER_TO_LIGHT = "no_answer_to_light"


_ADVICE = {
    Cause.TEXTURE: "the iris looked like a fake: if it was a real person, commission on them too",
    Cause.OTHER_ATTACK: "an attack came just before this eye, or beside it: step away for two seconds",
    Cause.REPEATED_ATTACKS: "wait for the lock to end, or run `irispad unlock`",
    Cause.DROPPED_FRAMES: "the worker did not keep up: lower the frame rate or the machine's load",
    Cause.TOO_FEW_FRAMES: "the eye left too soon, or its frames came too far apart",
    Cause.DOUBTFUL_TEXTURE: "some frames looked like a fake: if it was a real person, commission on them too",
    Cause.NO_STRETCH: "the iris did not stretch with its pupil: if it was a real person, add a light",
    Cause.NO_ANSWER_TO_LIGHT: "the pupil did not answer the light: check that the light comes on",
}


def advice_for(cause: str) -> str:
    """For the operator. `cause` is a `Cause` or a `Reason`."""
    return _ADVICE[Cause(cause)] if cause in _ADVICE else Reason(cause).advice


class _Event(Struct, frozen=True, kw_only=True, tag_field="kind"):
    requested: bool
    live: bool


class _PresentationEvent(_Event, frozen=True, kw_only=True):
    source: str
    group: str | None
    presentation: int


class PresentationBegan(_PresentationEvent, frozen=True, kw_only=True, tag="presentation_began"):
    pass


class AttackBegan(_PresentationEvent, frozen=True, kw_only=True, tag="attack_began"):
    """The presentation has become an attack, and stays one to its end."""

    cause: Cause


class PresentationEnded(_PresentationEvent, frozen=True, kw_only=True, tag="presentation_ended"):
    outcome: Outcome
    cause: str | None  # a `Cause` or a `Reason`; None if it was accepted
    wait: float | None  # seconds from its first frame to its first accepted frame
    life_after: float | None  # seconds until life was shown
    seconds: float  # for which its iris was in view
    verdict: Verdict  # `attack` if it ever was; else `bona_fide` if any frame was accepted
    reason: Reason | None  # the commonest, where the picture or the door was to blame
    frames: int  # that got a verdict
    accepted: int  # frames
    dropped: int  # frames that were lost, superseded or stale
    highest_score: float | None
    locked: bool  # for any of its frames
    model: str


class LockBegan(_Event, frozen=True, kw_only=True, tag="lock_began"):
    group: str  # or the source, where it has no group
    seconds_left: float
    count: int  # locks in a row


class LockEnded(_Event, frozen=True, kw_only=True, tag="lock_ended"):
    group: str


Event = PresentationBegan | AttackBegan | PresentationEnded | LockBegan | LockEnded
