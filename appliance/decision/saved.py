"""The part of a door's state that must outlive the worker. These are the keys of the file that holds it."""

from msgspec import Struct, field

from appliance.decision.locks import Lock
from appliance.wire.events import PresentationEnded


class SavedClock(Struct, frozen=True):
    time: float = field(name="at_frame")
    host_time: float = field(name="judged_at")


class SavedSuspect(Struct, frozen=True):
    unfinished: PresentationEnded | None = None  # its attack so far, to report if the worker is killed


class SavedGroup(Struct, frozen=True):
    name: str
    requested: bool
    live: bool
    clock: SavedClock
    suspects: dict[str, SavedSuspect]
    lock: Lock
    is_locked: bool = False  # the end of its lock has not been reported yet


class SavedDoor(Struct, frozen=True):
    groups: list[SavedGroup] = []
    history_lost: bool = field(default=False, name="wary")  # an attack may have been forgotten
