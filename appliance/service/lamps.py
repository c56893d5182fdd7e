"""The lamps that a capture process can drive: a Linux LED, or a control line of a serial adapter."""

import os
import subprocess
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct

from appliance.errors import IrispadError

Switch = Callable[[bool], object]  # raises OSError if the lamp has gone

_LEDS = Path("/sys/class/leds")
# An LED stays on when its process is killed. This shell outlives us, and switches it off when its input ends.
_OFF_AT_OUR_END = 'trap "" HUP INT TERM; read _; echo 0 > "$0"'

_Name = Annotated[str, Meta(pattern=r"^[\w/][\w/:.+@-]*\Z")]  # safe in a unit and a udev rule


class LightSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    led: _Name | None = None  # a name in /sys/class/leds, or the path of such a folder
    brightness: Annotated[float, Meta(gt=0, le=1)] = 1.0  # as a share of the LED's greatest
    serial: _Name | None = None  # the adapter's device
    line: Literal["rts", "dtr"] = "rts"

    def __post_init__(self) -> None:
        if self.led and self.serial:
            raise ValueError("give `led` or `serial`, and not both")

    @property
    def device(self) -> Path | None:
        """The file that is written to."""
        return _LEDS / self.led / "brightness" if self.led else Path(self.serial) if self.serial else None


def check_lamp(settings: LightSettings) -> str:
    """Says which lamp it is, or raises why it cannot be used. It does not touch the lamp."""
    if (device := settings.device) is None:
        return "none is set under [light]"
    if not device.exists():
        known = ", ".join(sorted(each.name for each in _LEDS.glob("*"))) or "none"
        fix = f"Name an LED in {_LEDS} (it has {known})" if settings.led else "Plug the adapter in"
        raise IrispadError(f"the lamp {device} does not exist", fix)
    if not os.access(device, os.W_OK):
        raise IrispadError(f"the lamp {device} may not be written", "Run `sudo irispad install` again")
    return f"the LED {settings.led}" if settings.led else f"the {settings.line.upper()} line of {device}"


def open_lamp(settings: LightSettings) -> AbstractContextManager[Switch]:
    """Opens the lamp. It is off at the start, and off at the end even if the process is killed."""
    check_lamp(settings)
    if settings.led:
        return _led(_LEDS / settings.led, settings.brightness)
    return _serial_line(str(settings.serial), settings.line)


@contextmanager
def _led(folder: Path, share: float) -> Iterator[Switch]:
    level, file = max(round(share * int((folder / "max_brightness").read_text())), 1), folder / "brightness"
    file.write_text("0\n")  # which also detaches any trigger
    with subprocess.Popen(
        ["/bin/sh", "-c", _OFF_AT_OUR_END, file], stdin=subprocess.PIPE, start_new_session=True
    ):
        yield lambda on: file.write_text(f"{level if on else 0}\n")


@contextmanager
def _serial_line(device: str, line: str) -> Iterator[Switch]:
    """If we are killed, the kernel closes the device and drops both lines."""
    import serial

    port = serial.Serial(exclusive=True)
    port.port, port.rts, port.dtr = device, False, False
    with port:
        setattr(port, line, False)  # fails on a device that has no such line
        try:
            yield lambda on: setattr(port, line, on)
        finally:
            with suppress(OSError):  # it may have been unplugged
                setattr(port, line, False)
