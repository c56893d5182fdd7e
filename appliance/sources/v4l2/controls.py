"""A camera's controls, by the names that `v4l2-ctl` gives them."""

import re
from contextlib import suppress
from ctypes import addressof, c_int32
from dataclasses import dataclass
from typing import Any

from appliance.errors import IrispadError
from appliance.sources.camera_settings import CameraSettings
from appliance.sources.v4l2 import kernel
from appliance.sources.v4l2.device import Device, text

_TYPES = (
    kernel.CTRL_TYPE_INTEGER,
    kernel.CTRL_TYPE_BOOLEAN,
    kernel.CTRL_TYPE_MENU,
    kernel.CTRL_TYPE_INTEGER64,
    kernel.CTRL_TYPE_INTEGER_MENU,
)
_UNSETTABLE = (
    kernel.CTRL_FLAG_DISABLED
    | kernel.CTRL_FLAG_READ_ONLY
    | kernel.CTRL_FLAG_WRITE_ONLY
    | kernel.CTRL_FLAG_HAS_PAYLOAD
)
_TEGRA_EXPOSURE = 0x9A200A  # NVIDIA's sensor drivers count it in microseconds
_SEE_THEM = "`irispad cameras` lists its controls, to set under [camera.controls]"


@dataclass(frozen=True)
class Control:
    id: int
    name: str
    least: int
    most: int
    step: int
    default: int
    wide: bool  # of 64 bits
    menu: dict[int, str]

    @property
    def choices(self) -> str:
        if self.menu:
            return ", ".join(f"{number} ({label})" for number, label in self.menu.items())
        return f"{self.least} to {self.most}" + (f" in steps of {self.step}" if self.step > 1 else "")


class Controls:
    """The controls that hold one number, and can be set and read back."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self.by_name: dict[str, Control] = {}
        last = 0
        # If a USB camera fails to describe a control, the list ends there and the capture goes on.
        with suppress(OSError):
            while True:
                entry = device.call(
                    kernel.QUERY_EXT_CTRL, kernel.ControlEntry(last | kernel.CTRL_FLAG_NEXT_CTRL)
                )
                last = entry.id
                if entry.type in _TYPES and not entry.flags & _UNSETTABLE:
                    control = self._control(entry)
                    self.by_name.setdefault(control.name, control)

    def get(self, name: str) -> int:
        control = self.by_name[name]
        value = self._exchange(kernel.G_EXT_CTRLS, control, 0)
        return value if control.wide else c_int32(value).value

    def values(self) -> dict[str, int]:
        """The value of each control that answers. A USB camera may list one that its firmware lacks."""
        values = {}
        for name in self.by_name:
            with suppress(OSError):
                values[name] = self.get(name)
        return values

    def set(self, name: str, value: int) -> None:
        path = self._device.path
        if not (control := self.by_name.get(name)):
            raise IrispadError(f"{path} has no control called {name}", _SEE_THEM)
        if not (value in control.menu if control.menu else control.least <= value <= control.most):
            raise IrispadError(f"{name} of {path} cannot be {value}", f"It takes {control.choices}")
        try:
            self._exchange(kernel.S_EXT_CTRLS, control, value)
        except PermissionError as error:
            raise IrispadError(
                f"{path} refuses to change {name}", "Turn off its automatic mode under [camera.controls]"
            ) from error
        if abs((given := self.get(name)) - value) >= control.step:
            raise IrispadError(f"{path} gives {name} {given}, not {value}", f"It takes {control.choices}")

    def wanted_by(self, settings: CameraSettings) -> dict[str, int]:
        return self._exposure(settings.exposure) | self._gain(settings.gain) | settings.controls

    def set_all(self, wanted: dict[str, int]) -> None:
        # A control is locked while its automatic mode is on.
        for name in sorted(wanted, key=lambda name: "auto" not in name):
            self.set(name, int(wanted[name]))

    def _exposure(self, exposure: int | None) -> dict[str, int]:
        if exposure is None:
            return {}
        wanted = self._present({kernel.CID_EXPOSURE_ABSOLUTE: exposure, _TEGRA_EXPOSURE: 100 * exposure})
        if not wanted:
            raise IrispadError(f"{self._device.path} has no exposure in units of time", _SEE_THEM)
        return self._present({kernel.CID_EXPOSURE_AUTO: kernel.EXPOSURE_MANUAL}) | wanted

    def _gain(self, gain: int | None) -> dict[str, int]:
        if gain is None:
            return {}
        name = next((name for name in ("gain", "analogue_gain") if name in self.by_name), "gain")
        return self._present({kernel.CID_AUTOGAIN: 0}) | {name: gain}

    def _present(self, values: dict[int, int]) -> dict[str, int]:
        """Maps control ids to this driver's names, because the kernel has renamed some controls."""
        return {name: values[control.id] for name, control in self.by_name.items() if control.id in values}

    def _control(self, entry: Any) -> Control:
        numbers = range(entry.minimum, entry.maximum + 1) if entry.type == kernel.CTRL_TYPE_MENU else ()
        items = (self._device.ask(kernel.QUERYMENU, kernel.MenuEntry(entry.id, number)) for number in numbers)
        return Control(
            entry.id,
            "_".join(re.findall("[a-z0-9]+", text(entry.name).lower())),
            entry.minimum,
            entry.maximum,
            max(entry.step, 1),
            entry.default_value,
            wide=entry.type == kernel.CTRL_TYPE_INTEGER64,
            menu={item.index: text(item.name) for item in items if item},
        )

    def _exchange(self, request: int, control: Control, value: int) -> int:
        one = kernel.ControlValue(id=control.id, value64=value)
        self._device.call(request, kernel.ControlValues(count=1, controls=addressof(one)))
        return one.value64
