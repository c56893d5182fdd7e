"""Facts about the machine, from Linux. The module and the power mode are None except on a Jetson."""

import re
from pathlib import Path

ROOT = Path("/")


def _found(pattern: str, path: str) -> str | None:
    try:
        match = re.search(pattern, (ROOT / path).read_text(errors="replace"))
    except OSError:
        return None
    return match and match[1]


def model() -> str | None:
    return _found("([^\0]+)", "sys/firmware/devicetree/base/model")


def module() -> str | None:
    """NVIDIA's part number, such as p3767-0005 for an Orin Nano. CUDA calls every Orin just "Orin"."""
    return _found(r"nvidia,(p\d{4}-\d{4})\0", "sys/firmware/devicetree/base/compatible")


def jetson_linux() -> str | None:
    return _found(r"(R\d+ .*?REVISION: [\d.]+)", "etc/nv_tegra_release")


def power_mode() -> str | None:
    """Its number and its name, as `nvpmodel -q` would give them."""
    if number := _found(r"pmode:0*(\d+)", "var/lib/nvpmodel/status"):
        name = _found(rf"(?m)^< *POWER_MODEL +ID={number} +NAME=(\S+)", "etc/nvpmodel.conf")
        return f"{number} ({name})" if name else number
    return None


def cores(which: str) -> str | None:
    """The cores that are `online` or `present`, as a list such as 0-7."""
    return _found(r"(\S+)", f"sys/devices/system/cpu/{which}")
