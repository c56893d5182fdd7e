"""The worker's open TCP connections. ZeroMQ can neither limit their number nor close one."""

import socket as sockets
from collections.abc import Sequence
from contextlib import suppress

import zmq
from zmq.utils.monitor import recv_monitor_message

from appliance.service.pairings import Stage
from appliance.wire.sockets import Socket

MAX_UNKNOWN = 128  # connections on which no stage has sent a message yet
EVENTS = zmq.EVENT_ACCEPTED | zmq.EVENT_DISCONNECTED

_EVENTS_AT_ONCE = 256  # so that a flood cannot keep the worker from judging


class Connections:
    """Tracks connections by file descriptor. `monitor` receives the `EVENTS` of the socket on `port`."""

    def __init__(self, port: int, monitor: Socket) -> None:
        self._port, self._monitor = port, monitor
        self._unknown: dict[int, None] = {}  # oldest first
        self._stage_on: dict[int, Stage] = {}

    def update(self) -> None:
        """Reads the socket's events, and closes the oldest unknown connections so that a stage can get in."""
        for _ in range(_EVENTS_AT_ONCE):
            if not self._monitor.poll(0):
                break
            event = recv_monitor_message(self._monitor)
            self._forget(descriptor := int(event["value"]))
            if event["event"] == zmq.EVENT_ACCEPTED:
                self._unknown[descriptor] = None
        for descriptor in list(self._unknown)[:-MAX_UNKNOWN]:
            self._close(descriptor)

    def heard(self, descriptor: int, stage: Stage) -> None:
        self._unknown.pop(descriptor, None)
        self._stage_on[descriptor] = stage

    def keep_only(self, stages: Sequence[Stage]) -> None:
        """Closes the connections of any other stage."""
        for descriptor in [each for each, stage in self._stage_on.items() if stage not in stages]:
            self._close(descriptor)

    def _forget(self, descriptor: int) -> None:
        self._unknown.pop(descriptor, None)
        self._stage_on.pop(descriptor, None)

    def _close(self, descriptor: int) -> None:
        self._forget(descriptor)
        with suppress(OSError):  # it has closed already, and the number may now be another file's
            connection = sockets.socket(fileno=descriptor)
            try:
                if connection.getsockname()[1:2] == (self._port,) and connection.getpeername():
                    connection.shutdown(sockets.SHUT_RDWR)
            finally:
                connection.detach()
