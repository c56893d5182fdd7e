"""What irispad says about one frame."""

from typing import Literal

from msgspec import Struct

from appliance.wire.frame import Frame
from appliance.wire.geometry import Boundaries, Circle, Ellipse
from appliance.wire.mask import Mask
from appliance.wire.prompt import Prompt
from appliance.wire.str_enum import StrEnum

Eye = Literal["left", "right"]

# Seconds after a frame was sent. A `light` that is older than this is treated as off.
LIGHT_OBEYED_FOR = 0.4


class Verdict(StrEnum):
    BONA_FIDE = "bona_fide"
    ATTACK = "attack"
    UNDECIDED = "undecided"


class Reason(StrEnum):
    """Why a verdict is `undecided`."""

    NO_IRIS = "no_iris"
    BAD_BOUNDARIES = "bad_boundaries"
    TOO_FAR = "too_far"
    OFF_CENTRE = "off_centre"
    TOO_DARK = "too_dark"
    UNLIT = "unlit"
    TOO_BRIGHT = "too_bright"
    GLARE = "glare"
    BRIGHT_PUPIL = "bright_pupil"
    OCCLUDED = "occluded"
    LOOKING_AWAY = "looking_away"
    OUT_OF_FOCUS = "out_of_focus"
    NO_TEXTURE = "no_texture"
    UNCLEAR_BOUNDARIES = "unclear_boundaries"
    NOT_COMMISSIONED = "not_commissioned"
    CAMERA_CHANGED = "camera_changed"
    REPEATED = "repeated"
    STALE = "stale"
    UNREADABLE = "unreadable"
    ERROR = "error"

    @property
    def advice(self) -> str:
        """For the operator. The person at the door gets the decision's `prompt`."""
        return _ADVICE[self]


_ADVICE = {
    Reason.NO_IRIS: "look into the camera",
    Reason.BAD_BOUNDARIES: "send the circles of this picture's pupil and iris, in its own pixels",
    Reason.TOO_FAR: "move closer",
    Reason.OFF_CENTRE: "bring the whole iris into the picture",
    Reason.TOO_DARK: "add light or exposure",
    Reason.UNLIT: "nothing is wrong if the camera switches its lamp off between frames",
    Reason.TOO_BRIGHT: "reduce light or exposure",
    Reason.GLARE: "tilt the head a little, or take the glasses off",
    Reason.BRIGHT_PUPIL: "move the lamp away from the lens, so that the pupil is dark",
    Reason.OCCLUDED: "open the eye wider",
    Reason.LOOKING_AWAY: "look straight into the camera",
    Reason.UNCLEAR_BOUNDARIES: "face the camera, with the eye wide open",
    Reason.OUT_OF_FOCUS: "hold still at the distance where the picture is sharp",
    Reason.NO_TEXTURE: "the iris shows no pattern: check the focus and the light",
    Reason.NOT_COMMISSIONED: "record five or more people for ten seconds each, then run `irispad commission`",
    Reason.CAMERA_CHANGED: "commission a model on this camera at this frame size",
    Reason.REPEATED: "check the camera, whose picture does not change",
    Reason.STALE: "frames arrive too late: lower the machine's load",
    Reason.UNREADABLE: "check the file",
    Reason.ERROR: "see the log",
}


class Quality(Struct, frozen=True, kw_only=True):
    usable_area: float  # the share of the iris that is in view
    in_frame: float  # the share of the iris inside the picture
    sharpness: float  # 1 is a perfect edge, 0.25 no edge at all
    pupil_contrast: float  # the step across the pupil's edge, over the brighter grey; below 0 if it falls
    brightness: float  # the iris's median grey; 1 is white
    iris_radius: float  # in pixels
    dilation: float  # pupil radius over iris radius
    glare: float = 0.0  # the share of the iris under reflections
    off_axis: float = 0.0  # in degrees, from the iris's foreshortening
    texture: float = 0.0  # the contrast of the iris's pattern, beyond shading and noise


class Life(Struct, frozen=True):
    """Whether the iris in view has stretched with its pupil."""

    shown: bool
    progress: float  # from 0 to 1
    after: float | None  # seconds from the presentation's start until it was first shown


class Presentation(Struct, frozen=True):
    """One eye's stay in front of one source."""

    id: int
    verdict: Verdict
    frames: int
    life: Life | None = None  # None where the model does not ask for it

    def accepts(self, verdict: Verdict) -> bool:
        """A frame gets in only where it and its presentation are both bona fide."""
        return verdict is self.verdict is Verdict.BONA_FIDE


class Timings(Struct, frozen=True, kw_only=True):
    locate: float | None = None
    quality: float | None = None
    regions: float | None = None
    network: float | None = None
    classify: float | None = None
    life: float | None = None
    total: float | None = None


class Decision(Struct, frozen=True, kw_only=True):
    source: str
    sequence: int
    verdict: Verdict
    reason: Reason | None = None
    score: float | None = None  # 1 means attack; the model's threshold is at 0.5
    pupil: Circle | None = None
    iris: Circle | None = None
    pupil_ellipse: Ellipse | None = None
    iris_ellipse: Ellipse | None = None
    mask: Mask | None = None
    quality: Quality | None = None
    presentation: Presentation | None = None
    accepted: bool = False
    prompt: Prompt | None = None  # for the person at the door, unless it is accepted
    light: bool = False  # whether the light of this source's group should be on now
    locked_for: float | None = None  # seconds
    model: str
    latency_ms: float | None = None
    timings_ms: Timings = Timings()
    run: str | None = None
    live: bool = False
    requested: bool = False
    group: str | None = None
    sent_at: float | None = None
    path: str | None = None
    eye: Eye | None = None  # as an ISO record labels it
    detail: str | None = None  # the cause, for `unreadable`, `error` and an impossible time

    @property
    def door(self) -> str:
        """Its group, or its source if that has none."""
        return self.group or self.source

    def is_of(self, source: str | None, group: str | None) -> bool:
        """Whether it is from this source and group. None matches any."""
        return source in (None, self.source) and group in (None, self.door)

    @property
    def boundaries(self) -> Boundaries | None:
        if not (self.pupil and self.iris):
            return None
        return Boundaries(self.pupil, self.iris, self.pupil_ellipse, self.iris_ellipse)


class Judged(Struct, frozen=True):
    """A decision, with the frame that it is about."""

    decision: Decision
    frame: Frame
