"""What NVIDIA's CSI drivers need beyond standard V4L2. Other drivers lack these controls."""

import math

from appliance.sources.v4l2.controls import Control, Controls
from appliance.sources.v4l2.device import Device
from appliance.sources.v4l2.modes import USUAL_FPS, Mode

_ROW_BYTES = 64


def select_mode(device: Device, mode: Mode, sensor_mode: int | None) -> None:
    """Selects the sensor's mode. The user's `sensor_mode`, if given, overrides the mode's index."""
    controls = Controls(device)
    if "bypass_mode" in controls.by_name:  # Argus leaves it on, and then no frame comes to us
        controls.set("bypass_mode", 0)
    if sensor_mode is None and (control := controls.by_name.get("sensor_mode")):
        sensor_mode = mode.index if (mode.index or 0) <= control.most else None
    if sensor_mode is not None:  # the driver takes only this mode's size, and reads it as the format is set
        controls.set("sensor_mode", sensor_mode)
        device.set_mode(mode)
    if "preferred_stride" in controls.by_name:  # the hardware pads its rows, whatever the driver reports
        controls.set("preferred_stride", math.ceil(device.layout().stride / _ROW_BYTES) * _ROW_BYTES)


def overrides(controls: Controls, wanted: dict[str, int], mode: Mode, fps: float) -> dict[str, int]:
    """The controls to set beside the `wanted` ones.

    No control reaches the sensor without `override_enable`. With it, the driver writes the gain, the
    exposure and the frame rate, which after a boot all stand at their minimum.
    """
    if "override_enable" not in controls.by_name:
        return {}
    if not wanted.get("override_enable", wanted.keys() - {"sensor_mode"} or controls.get("override_enable")):
        return {}
    values = {"override_enable": 1}
    for name in ("gain", "exposure"):
        if (control := controls.by_name.get(name)) and controls.get(name) == control.least:
            values[name] = max(control.default, control.least)
    if rate := controls.by_name.get("frame_rate"):
        values["frame_rate"] = min(max(round(fps * _units_per_hertz(rate, mode)), rate.least), rate.most)
    return values


def frame_rate(controls: Controls, mode: Mode) -> float | None:
    """The rate that the driver writes to the sensor, if it writes one."""
    if {"override_enable", "frame_rate"} <= controls.by_name.keys() and controls.get("override_enable"):
        return controls.get("frame_rate") / _units_per_hertz(controls.by_name["frame_rate"], mode)
    return None


def _units_per_hertz(rate: Control, mode: Mode) -> float:
    """The unit of `frame_rate`: a million to the hertz in NVIDIA's drivers, a thousand or one in others."""
    return 1000 ** round(math.log(max(rate.most, 1) / (mode.fastest or USUAL_FPS), 1000))
