"""The link to a worker on another machine, over TCP with CURVE.

The two machines' clocks are unrelated. But the worker reads a request after it was sent, and sends its answer
before that arrives. So each time is converted to the earliest value that it can have on the other clock, and
a delay in the network can only make an eye look older.
"""

import itertools
import math
import time
from collections import deque
from functools import cache
from typing import cast

import zmq
from msgspec.structs import replace

from appliance.client.link import Feed, Result, decode_result, exchange
from appliance.client.pauses import Pauses
from appliance.errors import IrispadError, WorkerUnavailableError
from appliance.wire.decision import Judged
from appliance.wire.messages import (
    CheckRequest,
    Delivery,
    ListenRequest,
    ListenTopic,
    Reply,
    Request,
    decode,
    encode,
)
from appliance.wire.network import Address, KeyFile, parts_of
from appliance.wire.sockets import STATUS, Socket, milliseconds, new_socket

_DRIFT = 1e-3  # the most that one clock gains on the other, in a second
_CLOCK_KNOWN_FOR = 1.0  # seconds from the worker's last answer


def _steady() -> float:
    """Unlike Linux's monotonic clock, this one goes on while the machine is suspended."""
    return time.clock_gettime(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))


@cache
def _pauses_of(_key: KeyFile) -> Pauses:
    """Shared by the process, because a program may make a new client after each error."""
    return Pauses()


def _connect(key: KeyFile) -> Socket:
    address, socket = Address.parse(key.address), new_socket(zmq.DEALER, capacity=2)
    socket.curve_serverkey = key.worker_key.encode()
    socket.curve_publickey, socket.curve_secretkey = key.public_key.encode(), key.secret_key.encode()
    socket.ipv6 = address.is_ipv6
    socket.connect(f"tcp://{address}")
    return socket


class RemoteLink:
    """A feed that hears nothing for `reconnect_after` seconds makes a new connection."""

    def __init__(self, key: KeyFile, source: str | None, group: str | None, reconnect_after: float) -> None:
        self._key, self._reconnect_after = key, reconnect_after
        self._address, self._source, self._group = Address.parse(key.address), source, group
        self._requests: Socket | None = None
        self._heard_at, self._worker_time = -math.inf, 0.0  # one moment, on the steady clock and the worker's

    def feed(self, topic: bytes) -> Feed:
        topics = cast(list[ListenTopic], [each.decode() for each in {topic, STATUS}])
        request = ListenRequest(id=0, topics=topics, source=self._source, group=self._group)
        return _RemoteFeed(self._key, request, self._reconnect_after)

    def ask(self, request: Request) -> Reply | None:
        if not isinstance(request, CheckRequest):
            raise IrispadError(
                "a stage on another machine cannot change the model, lift a lock or try the light",
                "Do it on the worker's machine",
            )
        pauses, reply = _pauses_of(self._key), None
        paused = pauses.begin_request(began_at := _steady())
        try:
            return (reply := self._check(replace(request, paused=paused), began_at))
        finally:
            pauses.end_request(_steady(), is_answered=bool(reply and reply.decision))

    def silence(self, seconds: float) -> WorkerUnavailableError:
        return WorkerUnavailableError(
            f"no answer from the worker at {self._address} in {seconds:g} s",
            f"Check the network, and that `irispad doctor` on that machine lists the stage {self._key.stage}",
        )

    def close(self) -> None:
        if self._requests:
            self._requests.close()
            self._requests, self._heard_at = None, -math.inf

    def _check(self, request: CheckRequest, began_at: float) -> Reply | None:
        socket = self._requests = self._requests or _connect(self._key)
        if not 0 <= began_at - self._heard_at <= _CLOCK_KNOWN_FOR:
            data = exchange(socket, [encode(ListenRequest(id=request.id, topics=[]))], request.deadline)
            if data is None:
                return None
            self._heard_at, self._worker_time = _steady(), decode(data, Delivery).sent_at
        elapsed = began_at - self._heard_at
        sent_at = max(self._worker_time + elapsed - _DRIFT * abs(elapsed), 0.0)
        moved = replace(request, sent_at=sent_at, deadline=sent_at + request.deadline - request.sent_at)
        if (data := exchange(socket, parts_of(encode(moved)), request.deadline)) is None:
            return None
        reply, now = decode(data, Reply), _steady()
        if reply.decision is None or reply.sent_at is None:
            return reply
        self._heard_at, self._worker_time = now, reply.sent_at
        return replace(reply, decision=replace(reply.decision, sent_at=time.monotonic() - (now - began_at)))


class _RemoteFeed:
    def __init__(self, key: KeyFile, request: ListenRequest, reconnect_after: float) -> None:
        self._key, self._request, self._reconnect_after = key, request, reconnect_after
        self._socket, self._ids = _connect(key), itertools.count()
        self._asked_at: float | None = None  # on the steady clock, while a delivery is due
        self._results: deque[Result] = deque()
        self._offset = 0.0  # the most by which the worker's clock is ahead of the steady one

    def receive(self, timeout: float) -> Result | None:
        if not self._results:
            self._collect(_steady() + timeout)
        return self._on_own_clock(self._results.popleft()) if self._results else None

    def close(self) -> None:
        self._socket.close()

    def _collect(self, until: float) -> None:
        while True:
            if self._asked_at is None:
                self._request, self._asked_at = replace(self._request, id=next(self._ids)), _steady()
                if self._socket.poll(0, zmq.POLLOUT):  # not after a refused handshake
                    self._socket.send(encode(self._request))
            gives_up_at = self._asked_at + self._reconnect_after
            if self._socket.poll(milliseconds(min(until, gives_up_at) - _steady() + 0.001)):
                head, *parts = self._socket.recv_multipart()
                if (delivery := decode(head, Delivery)).id == self._request.id:
                    self._offset, self._asked_at = delivery.asked_at - self._asked_at, None
                    self._results.extend(map(decode_result, parts[::2], parts[1::2]))
                    return
            elif _steady() >= gives_up_at:
                self._socket.close()
                self._socket, self._asked_at = _connect(self._key), None
            if _steady() >= until:
                return

    def _on_own_clock(self, result: Result) -> Result:
        if isinstance(result, Judged):
            return replace(result, decision=self._on_own_clock(result.decision))
        age = _steady() + self._offset - (result.sent_at or 0.0)
        return replace(result, sent_at=time.monotonic() - age)
