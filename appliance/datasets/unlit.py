"""Frames in which the illuminator was off teach nothing, and every other frame of a video may be one."""

from collections import defaultdict

from appliance.analysis.strobe import Strobe, mean_grey
from appliance.model.manifest import PresentationRule
from appliance.sources.source import Picture


class UnlitFrames:
    """Of one file or stream, whose pictures it must be shown in order."""

    def __init__(self) -> None:
        self._strobes: dict[str | None, Strobe] = defaultdict(Strobe)

    def includes(self, picture: Picture) -> bool:
        strobe, is_still = self._strobes[picture.source], picture.path is not None
        grey = mean_grey(picture.image)
        if not is_still and strobe.is_off(grey, picture.time, PresentationRule().camera_gap):
            return True
        strobe.lit(grey, picture.time)
        return False
