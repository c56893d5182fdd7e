"""What a log says, in a compact form. Entries of one instant are taken in the order of their tags."""

from msgspec import Struct

from appliance.wire.events import Outcome
from appliance.wire.source_id import SourceId


class _Entry(Struct, frozen=True, array_like=True, gc=False):
    pass


class Presented(_Entry, frozen=True, tag=0):
    """Its time is that of the presentation's first frame."""

    door: SourceId  # its group, or its source where it has none
    source: str
    number: int
    outcome: Outcome
    cause: str | None
    seconds: float
    wait: float | None
    inferred: bool  # the line gave no outcome


class LockLifted(_Entry, frozen=True, tag=1):
    door: SourceId


class Locked(_Entry, frozen=True, tag=2):
    door: SourceId
    seconds: float
    count: int


class CameraChanged(_Entry, frozen=True, tag=3):
    """From a capture process."""

    sources: list[str]
    fault: str | None


class Alive(_Entry, frozen=True, tag=4):
    """The worker wrote a line."""


class Heartbeat(_Entry, frozen=True, tag=5):
    cameras_down: dict[str, str]  # each source's fault
    groups: dict[str, str]  # of those that have one


class Stopped(_Entry, frozen=True, tag=6):
    pass


class Started(_Entry, frozen=True, tag=7):
    pass


Entry = Presented | LockLifted | Locked | CameraChanged | Alive | Heartbeat | Stopped | Started
Timed = tuple[float, Entry]  # in seconds since 1970
