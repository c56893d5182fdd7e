"""The unit's drop-in and the udev rule that let a capture process switch its lamp, and nothing else."""

from collections.abc import Mapping
from pathlib import Path

from appliance.errors import IrispadError
from appliance.service.lamps import LightSettings

DROP_IN = "/etc/systemd/system/irispad-capture@{}.service.d/light.conf"
RULE = "/etc/udev/rules.d/99-irispad-light-{}.rules"

_HEADER = "# Written by `irispad install`, from [light] in the camera's settings.\n"
_OFF = (
    "ExecStopPost=-/bin/sh -c 'echo 0 > \"$$0\"'"  # for when all of the unit's processes are killed at once
)
_BY_ID = Path("/dev/serial/by-id")


def lamp_files(lamps: Mapping[str, LightSettings]) -> dict[str, str]:
    """The text of each file, by its path."""
    return {
        path.format(camera): text(lamp)
        for camera, lamp in lamps.items()
        for path, text in ((DROP_IN, _drop_in), (RULE, _udev_rule))
    }


def _drop_in(lamp: LightSettings) -> str:
    if lamp.led:  # ProtectKernelTunables keeps the rest of /sys read-only
        return f'{_HEADER}[Service]\nReadWritePaths="-{lamp.device}"\n{_OFF} "{lamp.device}"\n'
    # A path in DeviceAllow would miss an adapter that is plugged in later. The udev rule opens only this one.
    return f"{_HEADER}[Service]\nDeviceAllow=char-ttyUSB rw\nDeviceAllow=char-ttyACM rw\n"


def _udev_rule(lamp: LightSettings) -> str:
    if lamp.led:
        file = "/sys%p/brightness"
        return (
            f'{_HEADER}ACTION=="add", SUBSYSTEM=="leds", KERNEL=="{Path(lamp.led).name}", '
            f'RUN+="/bin/chgrp irispad {file}", RUN+="/bin/chmod g+w {file}"\n'
        )
    device = Path(str(lamp.serial))
    if device.parent != _BY_ID:
        raise IrispadError(
            f"the name {device} may go to another adapter", f"Under [light], give its link in {_BY_ID}"
        )
    # ModemManager would probe the adapter, which flashes the lamp.
    return (
        f'{_HEADER}SUBSYSTEM=="tty", SYMLINK=="{device.relative_to("/dev")}", GROUP="irispad", MODE="0660", '
        'ENV{ID_MM_DEVICE_IGNORE}="1"\n'
    )
