"""The limits on a frame's quality, as the manifest stores them."""

from msgspec import Struct
from msgspec.structs import replace

from appliance.wire.decision import Quality, Reason

_BRIGHT_PUPIL, _PALE_PUPIL = -0.1, 0.2  # pupil contrasts


class QualityLimits(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Where we refuse to decide. These are looser than the limits for enrolment."""

    min_iris_radius: float = 45
    min_in_frame: float = 0.8
    min_brightness: float = 0.08
    max_brightness: float = 0.9
    min_pupil_contrast: float = 0.03
    min_usable_area: float = 0.45
    min_sharpness: float = 0.42
    min_sharpness_if_pale: float = 0.0  # blur erases a print's bands, and leaves what a hazy camera would see
    min_texture: float = 0.003
    max_glare: float = 0.08
    max_off_axis: float = 45

    def for_eye(self, quality: Quality) -> "QualityLimits":
        """With the limit on sharpness that its pupil calls for."""
        is_stricter = quality.pupil_contrast < _PALE_PUPIL and self.min_sharpness_if_pale > self.min_sharpness
        return replace(self, min_sharpness=self.min_sharpness_if_pale) if is_stricter else self

    def refusal(self, quality: Quality) -> Reason | None:
        """The first limit broken, with causes before their effects: a white iris has no usable area."""
        within = {
            Reason.TOO_FAR: quality.iris_radius >= self.min_iris_radius,
            Reason.OFF_CENTRE: quality.in_frame >= self.min_in_frame,
            Reason.TOO_DARK: quality.brightness >= self.min_brightness,
            Reason.TOO_BRIGHT: quality.brightness <= self.max_brightness,
            Reason.GLARE: quality.glare <= self.max_glare,
            Reason.OCCLUDED: quality.usable_area >= self.min_usable_area,
            Reason.LOOKING_AWAY: quality.off_axis <= self.max_off_axis,
            Reason.BRIGHT_PUPIL: quality.pupil_contrast >= _BRIGHT_PUPIL,
            Reason.UNCLEAR_BOUNDARIES: quality.pupil_contrast >= self.min_pupil_contrast,
            Reason.OUT_OF_FOCUS: quality.sharpness >= self.for_eye(quality).min_sharpness,
            Reason.NO_TEXTURE: quality.texture >= self.min_texture,
        }
        return next((reason for reason, holds in within.items() if not holds), None)
