"""Requests, replies and the worker's status, and how every message becomes bytes."""

from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct

from appliance.errors import IrispadError
from appliance.wire.decision import Decision
from appliance.wire.events import Event
from appliance.wire.frame import Count, Name, Pixels, Seconds
from appliance.wire.geometry import Boundaries
from appliance.wire.str_enum import StrEnum

VERSION = 1

ListenTopic = Literal["accepted", "decision", "status"]

_Message = TypeVar("_Message", bound=Struct)


class CheckRequest(Pixels, frozen=True, kw_only=True, tag_field="kind", tag="check"):
    id: Count
    sent_at: Seconds
    deadline: float  # on the same clock; the worker does not start on it later than this
    source: Name | None = None  # joins that source's presentation
    group: Name | None = None
    boundaries: Boundaries | None = None
    paused: Seconds = 0.0  # a remote stage's longest pause of its own since its last answer


class ReloadRequest(Struct, frozen=True, kw_only=True, tag_field="kind", tag="reload"):
    id: Count
    deadline: float
    model_dir: Annotated[str, Meta(max_length=4096)] | None = None  # else what the worker would start with


class UnlockRequest(Struct, frozen=True, kw_only=True, tag_field="kind", tag="unlock"):
    id: Count
    deadline: float
    group: Name | None = None  # else all


class LightRequest(Struct, frozen=True, kw_only=True, tag_field="kind", tag="light"):
    id: Count
    deadline: float


Request = CheckRequest | ReloadRequest | UnlockRequest | LightRequest


class Reply(Struct, frozen=True, kw_only=True):
    id: int | None  # None where the request could not be read
    decision: Decision | None = None
    model: str | None = None  # after a reload
    unlocked: list[str] | None = None
    error: str | None = None
    sent_at: float | None = None  # to a remote stage, which learns the worker's clock from it


class ListenRequest(Struct, frozen=True, kw_only=True, tag_field="kind", tag="listen"):
    """A remote stage asks for its next delivery. With no topics, it gets an empty one at once."""

    id: Count
    topics: Annotated[list[ListenTopic], Meta(max_length=3)]
    source: Name | None = None
    group: Name | None = None


class Delivery(Struct, frozen=True, kw_only=True):
    """The first part of the answer. Pairs of a topic and a message follow it."""

    id: int
    asked_at: float  # when the worker read the request
    sent_at: float


class Fault(StrEnum):
    UNPLUGGED = "unplugged"
    STALLED = "stalled"
    FROZEN = "frozen"
    UNUSABLE = "unusable"  # busy, forbidden, or without the mode that was asked for
    SILENT = "silent"  # the worker's own finding: its capture has gone


class FaultReport(Struct, frozen=True, kw_only=True, tag_field="kind", tag="fault"):
    """What a capture process sends in place of frames."""

    source: Name
    fault: Fault
    detail: Annotated[str, Meta(max_length=500)] = ""
    group: Name | None = None


class SourceStatus(Struct, frozen=True, kw_only=True):
    source: str
    requested: bool  # its frames come as requests
    live: bool
    camera: str | None
    width: int | None  # None until a frame has come
    height: int | None
    fps: float
    silent_for: float  # seconds since its last frame or report
    fault: Fault | None
    detail: str | None
    group: str | None = None

    @property
    def door(self) -> str:
        return self.group or self.source


class StageStatus(Struct, frozen=True, kw_only=True):
    stage: str
    address: str | None  # None until it has connected
    silent_for: float | None


class LockStatus(Struct, frozen=True, kw_only=True):
    group: str  # or the source, where it has no group
    requested: bool
    live: bool
    seconds_left: float
    count: int  # locks in a row


class Change(Struct, frozen=True, kw_only=True):
    measure: str
    usual: float  # at commissioning
    recent: float
    text: str  # for the operator


class DriftStatus(Struct, frozen=True, kw_only=True):
    source: str
    requested: bool
    live: bool
    presentations: int  # the recent ones that are compared
    needed: int  # before any change is told
    changes: list[Change]


class Status(Struct, frozen=True, kw_only=True):
    """The worker's heartbeat. Counts are since it started: received = decided + dropped + waiting."""

    model: str
    model_dir: str
    starts_with: str  # the folder that a restart would load
    commissioned: bool
    runtime: str
    sent_at: float
    received: int
    decided: int
    waiting: int
    dropped: dict[str, int]  # by cause
    lost: int  # frames that never arrived, seen as gaps in the sequence numbers
    sources: list[SourceStatus]
    requests: int = 0  # checks that were answered; the counts above leave them out
    locks: list[LockStatus] = []
    has_baseline: bool = False  # without one, drift cannot be seen
    drift: list[DriftStatus] = []
    troubles: list[str] = []  # what the worker cannot write
    listens_on: str | None = None
    stages: list[StageStatus] = []  # those that are paired, if it listens


class _Tagged(Struct):
    kind: str | None = None


def encode(message: Struct) -> bytes:
    return msgspec.msgpack.encode((VERSION, message))


def kind_of(data: bytes | memoryview) -> str | None:
    """None for a frame, and for whatever `decode` will refuse."""
    try:
        return decode(data, _Tagged).kind
    except IrispadError:
        return None


def decode_event(data: bytes) -> Event:
    return _decode(data, Event, "event")


def decode(data: bytes | memoryview, kind: type[_Message]) -> _Message:
    return _decode(data, kind, kind.__name__)


def _decode(data: bytes | memoryview, kind: Any, name: str) -> Any:
    try:
        version, body = msgspec.msgpack.decode(data, type=tuple[int, msgspec.Raw])
        if version != VERSION:
            raise IrispadError(f"a message has version {version}, and this irispad speaks version {VERSION}")
        return msgspec.msgpack.decode(body, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise IrispadError(f"malformed {name} message: {str(error)[:200]}") from error
