"""The socket that the worker publishes on."""

import time
from collections.abc import Callable

from msgspec import Struct

from appliance.wire.decision import Judged
from appliance.wire.messages import encode
from appliance.wire.sockets import (
    ACCEPTED,
    DECISION,
    JUDGED,
    REQUEST_DECISION,
    REQUEST_JUDGED,
    Socket,
    capacity_for,
)

_MOST_QUEUED = 32  # messages for each subscriber
_RECONNECT = 0.35  # seconds: ZeroMQ's peers take up to 0.2
_RELAX_AFTER = 60.0  # seconds without a large frame


class Results:
    """Holds a bounded number of bytes for each subscriber, however large the frames are.

    ZeroMQ counts messages, and a queue that is shortened while in use can jam for good. So when a frame comes
    that needs shorter queues, the socket is bound anew. The subscribers connect again by themselves.
    """

    def __init__(self, bind: Callable[[int], Socket]) -> None:
        self._bind, self._capacity = bind, _MOST_QUEUED
        self._socket = bind(self._capacity)
        self._topics: set[bytes] = set()
        self._needed_at = 0.0

    def close(self) -> None:
        self._socket.close()

    def publish(self, topic: bytes, message: Struct) -> None:
        self._hear_subscriptions(0)
        self._socket.send_multipart([topic, encode(message)])

    def publish_judged(self, judged: Judged, asked: bool) -> None:
        """An eye that was `asked` about is the asker's to act on, so it has topics of its own."""
        self._hear_subscriptions(0)
        topics = [REQUEST_JUDGED] if asked else [ACCEPTED, JUDGED] if judged.decision.accepted else [JUDGED]
        if topics := [topic for topic in topics if topic.startswith(tuple(self._topics))]:
            self._fit(judged.frame.area)
        data = encode(judged) if topics else b""
        if ACCEPTED in topics:
            self._socket.send_multipart([ACCEPTED, data], copy=False)
            topics.remove(ACCEPTED)
        self._socket.send_multipart([REQUEST_DECISION if asked else DECISION, encode(judged.decision)])
        for topic in topics:
            self._socket.send_multipart([topic, data], copy=False)

    def _fit(self, pixels: int) -> None:
        capacity, now = capacity_for(pixels, _MOST_QUEUED), time.monotonic()
        if capacity <= self._capacity:
            self._needed_at = now
        if capacity < self._capacity or now - self._needed_at > _RELAX_AFTER:
            self._socket.close()
            self._socket, self._capacity, self._needed_at = self._bind(capacity), capacity, now
            self._topics.clear()
            while (left := now + _RECONNECT - time.monotonic()) > 0:
                self._hear_subscriptions(int(1000 * left))

    def _hear_subscriptions(self, milliseconds: int) -> None:
        while self._socket.poll(milliseconds):
            change, milliseconds = self._socket.recv(), 0
            if change[:1] == b"\1":
                self._topics.add(change[1:])
            elif change[:1] == b"\0":
                self._topics.discard(change[1:])
