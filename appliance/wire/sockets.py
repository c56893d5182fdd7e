"""Where the worker's three sockets are, and the queue that each end may hold."""

import errno
import os
import tempfile
from dataclasses import dataclass
from pathlib import Path
from socket import AF_UNIX
from socket import socket as plain_socket
from typing import Literal

import zmq

from appliance.core.limits import MAX_MESSAGE, MAX_PIXELS
from appliance.core.places import SYSTEM_RUN, how_to_join
from appliance.errors import IrispadError

Socket = zmq.Socket[bytes]
Endpoint = Literal["frames", "results", "requests"]

DECISION, ACCEPTED, JUDGED, EVENT, STATUS = b"decision", b"accepted", b"judged", b"event", b"status"
REQUEST_DECISION, REQUEST_JUDGED = b"request_decision", b"request_judged"

QUEUE_BYTES = 100_000_000  # the most that a queue of pictures holds for one peer


@dataclass(frozen=True)
class RunDir:
    """The folder of the sockets. Whoever can enter it can see eyes and feed the door."""

    path: Path

    @classmethod
    def find(cls, path: Path | str | None = None) -> "RunDir":
        """Creates the folder if it is missing, and refuses one that others can enter."""
        chosen = path or os.environ.get("IRISPAD_RUN_DIR") or (SYSTEM_RUN if SYSTEM_RUN.exists() else None)
        own = Path(os.environ.get("XDG_RUNTIME_DIR") or tempfile.gettempdir(), f"irispad-{os.getuid()}")
        folder = Path(chosen or own).absolute()
        if len(os.fsencode(folder / "requests")) > zmq.IPC_PATH_MAX_LEN:
            raise IrispadError(
                f"{folder} is too long a path for a socket", "Set IRISPAD_RUN_DIR to a shorter one"
            )
        try:
            folder.mkdir(0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise IrispadError(f"cannot create the socket folder {folder}: {error.strerror}") from error
        if folder.stat().st_mode & 0o007:
            raise IrispadError(
                f"the socket folder {folder} is open to other users",
                "Close it with `chmod o-rwx`, or set IRISPAD_RUN_DIR to a folder that does not exist yet",
            )
        if not chosen and folder.lstat().st_uid != os.getuid():
            raise IrispadError(f"the socket folder {folder} belongs to someone else", "Set IRISPAD_RUN_DIR")
        if not os.access(folder, os.X_OK):
            raise IrispadError(f"the socket folder {folder} is closed to you", how_to_join(folder))
        return cls(folder)

    def is_served(self) -> bool:
        """Whether a worker has the sockets open, even one that hangs. Their files outlive it."""
        with plain_socket(AF_UNIX) as probe:
            probe.setblocking(False)
            return probe.connect_ex(str(self.path / "results")) not in (errno.ENOENT, errno.ECONNREFUSED)

    def address(self, endpoint: Endpoint) -> str:
        return f"ipc://{self.path / endpoint}"


def new_socket(kind: int, capacity: int, context: "zmq.Context[Socket] | None" = None) -> Socket:
    """`capacity` is in messages, for each peer and each direction."""
    socket: Socket = (context or zmq.Context.instance()).socket(kind)
    socket.hwm = capacity
    socket.linger = 0
    socket.maxmsgsize = MAX_MESSAGE
    return socket


def capacity_for(pixels: int, most: int) -> int:
    """How many pictures of this size may queue, beside the one that is on its way. It falls by halves."""
    while (most + 1) * (pixels + MAX_MESSAGE - MAX_PIXELS) > QUEUE_BYTES:
        most //= 2
    return most


def milliseconds(seconds: float) -> int:
    """As ZeroMQ takes a timeout: a C int, and never negative, which would mean for ever."""
    return int(min(max(1000 * seconds, 0), 2**31 - 1))


class Subscription:
    """Some topics of the results socket. It outlives any restart of the worker."""

    def __init__(self, run_dir: RunDir, *topics: bytes, capacity: int) -> None:
        self._socket = new_socket(zmq.SUB, capacity)
        self._socket.sndhwm = 0  # or a short queue would drop some of the subscriptions themselves
        for topic in topics:
            self._socket.subscribe(topic)
        self._socket.connect(run_dir.address("results"))

    def receive(self, timeout: float) -> tuple[bytes, bytes] | None:
        """The next topic and message, or None after `timeout` seconds."""
        if not self._socket.poll(milliseconds(timeout)):
            return None
        parts = self._socket.recv_multipart()
        return parts[0], parts[-1]

    def close(self) -> None:
        self._socket.close()
