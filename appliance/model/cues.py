"""The cues that a manifest can list."""

from appliance.model.challenge_spec import LightChallengeSpec
from appliance.model.life_spec import LifeSpec
from appliance.model.spec import Spec


class RepeatsSpec(Spec, frozen=True, kw_only=True, tag="repeats"):
    """A frame that repeats a recent one is not scored."""

    frames: int = 32  # how many frames are remembered: a stuck driver cycles through its few buffers
    least_change: float = 0.25  # mean grey levels: below any sensor's noise, above what re-encoding adds


CueSpec = RepeatsSpec | LifeSpec | LightChallengeSpec

DEFAULT_CUES = (RepeatsSpec(), LifeSpec())
