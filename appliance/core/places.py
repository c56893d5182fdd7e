"""The folders of an installed appliance, and those of a single user."""

import os
from pathlib import Path

SYSTEM_RUN = Path("/run/irispad")
SYSTEM_STATE = Path("/var/lib/irispad")
SYSTEM_SETTINGS = Path("/etc/irispad/irispad.toml")


def own_state() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state", "irispad")


def shared_state() -> Path | None:
    """The state folder that was chosen, or that `irispad install` made."""
    chosen = os.environ.get("IRISPAD_STATE_DIR")
    return Path(chosen).absolute() if chosen else SYSTEM_STATE if SYSTEM_STATE.exists() else None


def state() -> Path:
    return shared_state() or own_state()


def shipped(name: str) -> Path:
    """One of the checkout's top-level folders, which the wheel carries inside the package."""
    inside = Path(__file__).parents[1] / "shipped"
    return (inside if inside.exists() else Path(__file__).parents[2]) / name


def how_to_join(folder: Path) -> str:
    try:
        group = folder.group()
    except KeyError:
        group = str(folder.stat().st_gid)
    return f"Join the group {group} with `sudo usermod --append --groups {group} $USER`, and log in again"
