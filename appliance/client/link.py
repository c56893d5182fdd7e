"""How a client reaches the worker. Times that a link takes or gives are on this machine's monotonic clock."""

import time
from collections.abc import Sequence
from typing import Protocol

import zmq

from appliance.errors import WorkerUnavailableError
from appliance.wire.decision import Decision, Judged
from appliance.wire.messages import Reply, Request, Status, decode
from appliance.wire.sockets import ACCEPTED, DECISION, STATUS, Socket, milliseconds

Result = Judged | Decision | Status

_KINDS: dict[bytes, type[Result]] = {ACCEPTED: Judged, DECISION: Decision, STATUS: Status}


class Feed(Protocol):
    """Receives the worker's status and one more topic. Only each source's newest waiting eye is given."""

    def receive(self, timeout: float) -> Result | None: ...
    def close(self) -> None: ...


class Link(Protocol):
    def feed(self, topic: bytes) -> Feed: ...
    def ask(self, request: Request) -> Reply | None: ...
    def silence(self, seconds: float) -> WorkerUnavailableError: ...
    def close(self) -> None: ...


def decode_result(topic: bytes, data: bytes) -> Result:
    return decode(data, _KINDS[topic])


def exchange(socket: Socket, parts: Sequence[bytes | memoryview], deadline: float) -> bytes | None:
    """Sends a request, and returns its answer if that comes in time."""
    try:
        socket.sndtimeo = milliseconds(deadline - time.monotonic())
        socket.send_multipart(parts)
        socket.rcvtimeo = milliseconds(deadline - time.monotonic())
        data = socket.recv()
    except zmq.Again:
        return None
    return data if time.monotonic() <= deadline else None
