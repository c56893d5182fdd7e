"""The light challenge's numbers, as the manifest stores them."""

from appliance.model.spec import Spec


class LightChallengeSpec(Spec, frozen=True, kw_only=True, tag="light_challenge"):
    """The pupil must narrow after pulses of light that come at random times. Times are in seconds."""

    answers: int = 3  # pulses that must be answered; each missed pulse adds one more
    pulse: float = 0.35
    jitter: float = 1.2  # a random delay of up to this comes before each pulse
    least_delay: float = 0.35  # from a pulse's start to the middle of the constriction: the quickest reflex
    most_delay: float = 0.8  # the slowest, with 0.2 s of lag in the lamp and the camera
    delay_spread: float = 0.1  # the most by which the delays of one eye may differ
    least_depth: float = 0.03  # as a share of the pupil's radius
    lasts: float = 3.0  # how long a met challenge stays valid, while the same iris stays in view
