"""From what the user typed to a source. The simulator joins here, so that the door need not know it."""

import re
from collections.abc import Iterable
from pathlib import Path

from appliance.core.arrays import Image
from appliance.simulation import clips
from appliance.simulation.light import Light, no_light
from appliance.sources.camera_settings import CameraSettings
from appliance.sources.opening import AS_SAVED, open_path
from appliance.sources.source import Picture, Source
from appliance.wire.frame import SIMULATOR


def open_replay(
    text: str, name: str | None = None, camera: CameraSettings = AS_SAVED, light: Light = no_light
) -> Source:
    """Anything but a camera. Simulated people answer the `light`."""
    if simulator := re.fullmatch("simulator(?::([0-9]+))?", text):
        return simulated(clips.door(int(simulator[1] or 0), light), name)
    return open_path(Path(text), name, camera)


def simulated(images: Iterable[Image], name: str | None = None) -> Source:
    pictures = (Picture(image, n, n / clips.FPS, camera=SIMULATOR) for n, image in enumerate(images))
    return Source(name or "simulator", pictures)
