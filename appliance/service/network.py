"""The worker's TCP socket. Everything on it is encrypted, and only paired stages are heard or answered."""

import resource
import socket as sockets
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple, cast

import zmq

from appliance.errors import IrispadError
from appliance.service.connections import EVENTS, Connections
from appliance.service.pairings import Pairings, Stage
from appliance.wire.network import PART, Address
from appliance.wire.sockets import Socket, new_socket

_QUEUED = 4  # messages, for each connection and direction
_CURVE_OVERHEAD = 64  # bytes in a part
_HANDSHAKE_MS = 3000
_DEAD_AFTER = 10  # seconds without an acknowledgement, as when a stage has lost its power
_HANDSHAKES_AT_ONCE = 16


class Peer(NamedTuple):
    """One connection of a stage."""

    stage: Stage
    route: bytes


class Network:
    """`sockets` are for the worker's poller."""

    def __init__(
        self, address: Address, pairings: Pairings, router: Socket, handshakes: Socket, monitor: Socket
    ) -> None:
        self.address, self.pairings, self.sockets = address, pairings, (router, handshakes, monitor)
        self.connections = Connections(address.port, monitor)
        self._router, self._handshakes = router, handshakes

    def admit(self, report: Callable[[Stage | None, str], None]) -> None:
        """Answers ZeroMQ's questions about new peers' keys. Reports each one's stage, if any, and address."""
        self.connections.update()
        for _ in range(_HANDSHAKES_AT_ONCE):
            if not self._handshakes.poll(0):
                return
            version, number, _domain, address, _route, _mechanism, key = self._handshakes.recv_multipart()
            stage = next((each for each in self.pairings.stages() if each.key == key.hex()), None)
            code, user = (b"200", str(stage).encode()) if stage else (b"400", b"")
            self._handshakes.send_multipart([version, number, code, b"", user, b""])
            report(stage, address.decode())

    def receive(self, most: int) -> Iterator[tuple[Peer, bytes]]:
        for _ in range(most):
            if not self._router.poll(0):
                return
            route, *parts = self._router.recv_multipart(copy=False)
            stage = Stage.parse(cast(str, parts[0].get("User-Id")))
            self.connections.heard(parts[0].get(zmq.SRCFD), stage)
            if stage in self.pairings:
                yield Peer(stage, route.bytes), b"".join(part.buffer for part in parts)

    def send(self, peer: Peer, parts: Sequence[bytes]) -> None:
        """It never waits. What a peer has no room for is dropped."""
        if peer.stage in self.pairings:
            self._router.send_multipart([peer.route, *parts], copy=False)


@contextmanager
def listening_on(address: Address, pairings: Pairings) -> Iterator[Network]:
    try:
        # ZeroMQ aborts if it may not open netlink.
        sockets.socket(sockets.AF_NETLINK, sockets.SOCK_RAW).close()
    except OSError as error:
        raise IrispadError(
            "the worker may not use the network",
            "Set `listen` under [worker] in its settings, and run `sudo irispad install` again",
        ) from error
    # Anyone can open connections while the worker is busy, and ZeroMQ aborts if it runs out of files.
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    _, secret = pairings.worker_keys()
    with (
        zmq.Context() as context,  # its own thread encrypts, so that the cameras' frames do not wait for it
        new_socket(zmq.REP, 0, context) as handshakes,
        new_socket(zmq.ROUTER, _QUEUED, context) as router,
        _monitored(router) as monitor,
    ):
        handshakes.bind("inproc://zeromq.zap.01")  # first: without it, ZeroMQ would admit any key
        router.curve_server, router.curve_secretkey = True, secret
        router.maxmsgsize, router.handshake_ivl = PART + _CURVE_OVERHEAD, _HANDSHAKE_MS
        router.tcp_keepalive, router.tcp_keepalive_idle, router.tcp_keepalive_intvl = 1, _DEAD_AFTER, 1
        router.tcp_maxrt, router.ipv6 = 1000 * _DEAD_AFTER, address.is_ipv6
        try:
            host = address.host if address.is_ipv6 else sockets.gethostbyname(address.host)
            router.bind(f"tcp://{Address(host, address.port)}")
        except (OSError, UnicodeError, zmq.ZMQError) as error:
            raise IrispadError(
                f"cannot listen on {address}: {getattr(error, 'strerror', error)}",
                "Give a free port, and one of this machine's addresses or 0.0.0.0 for all of them",
            ) from error
        yield Network(address, pairings, router, handshakes, monitor)


@contextmanager
def _monitored(router: Socket) -> Iterator[Socket]:
    with new_socket(zmq.PAIR, 0, router.context) as monitor:
        router.monitor("inproc://connections", EVENTS)
        monitor.connect("inproc://connections")
        try:
            yield monitor
        finally:
            router.disable_monitor()  # or ZeroMQ would wait for ever to report the next event
