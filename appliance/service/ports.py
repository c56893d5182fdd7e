"""The worker's ends of its three sockets."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import zmq

from appliance.core.files import try_lock
from appliance.errors import IrispadError
from appliance.wire.sockets import Endpoint, RunDir, Socket, capacity_for, new_socket

_FRAMES_QUEUED = 8
_RESULTS_QUEUED = 32
_REQUESTS_QUEUED = 2
_FAREWELL_MS = 200  # time at exit for the last `undecided` to be sent


@dataclass(frozen=True)
class Ports:
    run_dir: RunDir
    frames: Socket
    results: Socket
    requests: Socket

    def check_reachable(self) -> None:
        if not (self.run_dir.path / "frames").exists():  # a logout empties the user's runtime folder
            raise IrispadError(f"the sockets in {self.run_dir.path} were deleted", "Start the worker again")


@contextmanager
def bound(run_dir: RunDir, pixels: int) -> Iterator[Ports]:
    """`pixels` is the size of the frames to expect. ZeroMQ cannot safely shorten a queue that is in use."""
    with ExitStack() as stack:
        # A second bind would silently take the sockets over.
        lock = stack.enter_context((run_dir.path / "worker.lock").open("w"))
        if not try_lock(lock):
            raise IrispadError(
                f"another worker is running at {run_dir.path}", "Stop it, or set IRISPAD_RUN_DIR"
            )
        context = stack.enter_context(zmq.Context())  # closing it waits for lingering messages

        def bind(kind: int, endpoint: Endpoint, capacity: int) -> Socket:
            socket = new_socket(kind, capacity, context)
            socket.linger = _FAREWELL_MS
            try:
                socket.bind(run_dir.address(endpoint))
            except zmq.ZMQError as error:
                socket.close()
                raise IrispadError(
                    f"cannot make the sockets in {run_dir.path}: {error.strerror}",
                    "Leave them to the service, or set IRISPAD_RUN_DIR",
                ) from error
            return socket

        results = stack.enter_context(bind(zmq.XPUB, "results", capacity_for(pixels, _RESULTS_QUEUED)))
        requests = stack.enter_context(bind(zmq.ROUTER, "requests", _REQUESTS_QUEUED))
        frames = stack.enter_context(bind(zmq.SUB, "frames", _FRAMES_QUEUED))
        frames.subscribe(b"")
        yield Ports(run_dir, frames, results, requests)
