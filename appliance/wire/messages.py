"""Requests, replies and the worker's status, and how every message becomes bytes."""

from typing import TypeVar

import msgspec
from msgspec import Struct

from appliance.errors import IrispadError
from appliance.wire.decision import Decision
from appliance.wire.frame import Count, Name, Pixels, Seconds
from appliance.wire.geometry import Boundaries

VERSION = 1

_Message = TypeVar("_Message", bound=Struct)


class CheckRequest(Pixels, frozen=True, kw_only=True, tag_field="kind", tag="check"):
    id: Count
    sent_at: Seconds
    deadline: float  # on the same clock; the worker does not start on it later than this
    source: Name | None = None  # joins that source's presentation
    boundaries: Boundaries | None = None


class Reply(Struct, frozen=True, kw_only=True):
    id: int | None  # None where the request could not be read
    decision: Decision | None = None
    error: str | None = None


class Status(Struct, frozen=True, kw_only=True):
    """The worker's heartbeat. Counts are since it started: received = decided + dropped + waiting."""

    model: str
    model_dir: str
    runtime: str
    sent_at: float
    received: int
    decided: int
    waiting: int
    dropped: dict[str, int]  # by cause
    lost: int  # frames that never arrived, seen as gaps in the sequence numbers


def encode(message: Struct) -> bytes:
    return msgspec.msgpack.encode((VERSION, message))


def decode(data: bytes, kind: type[_Message]) -> _Message:
    try:
        version, body = msgspec.msgpack.decode(data, type=tuple[int, msgspec.Raw])
        if version != VERSION:
            raise IrispadError(f"a message has version {version}, and this irispad speaks version {VERSION}")
        return msgspec.msgpack.decode(body, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise IrispadError(f"malformed {kind.__name__} message: {str(error)[:200]}") from error
