"""The limits on a frame's quality, as the manifest stores them."""

from msgspec import Struct
from msgspec.structs import replace

from appliance.wire.decision import Quality, Reason

_BRIGHT_PUPIL = -0.1  # a pupil contrast below this means that the pupil is brighter than the iris


class QualityLimits(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A frame outside these limits gets no verdict. They are looser than the limits for enrolment."""

    min_iris_radius: float = 45
    min_in_frame: float = 0.8
    min_brightness: float = 0.08
    max_brightness: float = 0.9
    min_pupil_contrast: float = 0.03
    min_usable_area: float = 0.45
    min_sharpness: float = 0.42
    # The least sharpness times pupil contrast. Blur weakens fine detail, and so do haze, pale ink, or a
    # shut lid that a temporal filter has kept. With blur and low contrast, an eye and a print look alike.
    min_edge_step: float = 0.0
    # Format 3 stores that rule as a second limit on sharpness, for pupil contrasts below `pale_below`.
    min_sharpness_if_pale: float = 0.0
    pale_below: float = 0.2
    min_texture: float = 0.003
    max_glare: float = 0.08
    max_off_axis: float = 45

    def for_eye(self, quality: Quality) -> "QualityLimits":
        """These limits, with `min_sharpness` raised as far as this eye's pupil contrast requires."""
        contrast = quality.pupil_contrast
        for_step = round(self.min_edge_step / max(contrast, self.min_edge_step, 1e-3), 3)
        if_pale = self.min_sharpness_if_pale if contrast < self.pale_below else 0.0
        least = max(for_step, if_pale)
        return replace(self, min_sharpness=least) if least > self.min_sharpness else self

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
