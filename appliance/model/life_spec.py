"""The life cue's numbers, as the manifest stores them."""

from appliance.model.spec import Spec


class LifeSpec(Spec, frozen=True, kw_only=True, tag="life"):
    """The iris must stretch with its pupil."""
