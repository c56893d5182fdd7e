"""Frames in which the lamp was off teach nothing, and every other frame of a video may be one."""

from collections import defaultdict

from appliance.decision.lamp import Lamp, mean_grey
from appliance.model.manifest import PresentationRule
from appliance.sources.source import Picture


class UnlitFrames:
    """Of one file or stream, whose pictures it must be shown in order."""

    def __init__(self) -> None:
        self._lamps: dict[str | None, Lamp] = defaultdict(Lamp)

    def includes(self, picture: Picture) -> bool:
        lamp, is_still = self._lamps[picture.source], picture.path is not None
        grey = mean_grey(picture.image)
        if not is_still and lamp.is_off(grey, picture.time, PresentationRule().camera_gap):
            return True
        lamp.lit(grey, picture.time)
        return False
