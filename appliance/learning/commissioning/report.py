"""What commissioning saw, and how well it expects the model to do."""

from msgspec import Struct

from appliance.wire.decision import Reason
from appliance.wire.events import Outcome

_REFUSALS = {Outcome.NO_LIFE: "never showed life", Outcome.ATTACK: "taken for an attack"}


class Errors(Struct, frozen=True):
    """By fits that left the subject out. Frames of one subject are not independent trials."""

    wrong: int
    frames: int
    subjects_with_errors: int
    subjects: int


class PupilResponse(Struct, frozen=True):
    """Pupil radius over iris radius, around a pulse of the door's light."""

    before: float
    after: float


class AtTheDoor(Struct, frozen=True, kw_only=True):
    """How a person's film would end at the door."""

    outcome: Outcome
    cause: str | None = None  # a `Cause` or a `Reason`
    wait: float | None = None  # seconds until they would get in
    light: PupilResponse | None = None  # to the median pulse, where a recording has any

    @property
    def refusal(self) -> str:
        return _REFUSALS.get(self.outcome) or str(self.cause).replace("_", " ")

    @property
    def text(self) -> str:
        """It follows the person's name."""
        text = (
            f"would not get in: {self.refusal}"
            if self.wait is None
            else f"would get in after {self.wait:.1f} s"
        )
        if light := self.light:
            text += f"; the light took their pupil from {light.before:.0%} to {light.after:.0%} of the iris"
        return text


class SubjectReport(Struct, frozen=True, kw_only=True):
    name: str
    attack: bool
    usable: int
    used: int
    refused: dict[Reason, int]
    omitted: str | None  # why
    may_vouch: bool  # they were left out for looking like an attack
    vouched: bool
    counts: bool  # as one of the people
    door: AtTheDoor | None  # None for stills, attacks and the base model's people


class Report(Struct, frozen=True, kw_only=True):
    fit_to_use: bool
    summary: str  # one sentence that says so, and why
    flaws: list[str]  # the same reasons as the model stores them: `activate` refuses it if there is any
    subjects: list[SubjectReport]
    people: int
    frames: int
    filmed: int  # people who were tried at the door
    let_in: int  # and how many of them would get in
    target_bpcer: float
    live: Errors  # of every live frame that was given: those that would not pass
    live_unusable: int  # how many of those were refused for their quality
    live_left_out: int  # and how many were of people who were left out
    live_stopped: Errors  # of the usable live frames alone: those taken for attacks, or left out
    rendered_attacks: Errors  # passed
    real_attacks: Errors  # passed
    passed_attacks: list[str]  # the real ones, by name
    warnings: list[str]
    record_next: list[str]
