"""The capture loop: publishes one source's frames."""

import time
from threading import Event

import structlog
import zmq
from msgspec.structs import replace

from appliance.sources.source import Source, Unreadable
from appliance.wire.messages import encode
from appliance.wire.sockets import RunDir, Socket, new_socket

log = structlog.get_logger()

_FRAMES_QUEUED = 8


def capture(source: Source, run_dir: RunDir, stop: Event, fps: float | None = None) -> int:
    """A file plays at its own rate, or at `fps`. Returns how many of its pictures were unreadable."""
    sent = unreadable = 0
    with zmq.Context() as context, new_socket(zmq.XPUB, _FRAMES_QUEUED, context) as socket:
        socket.linger = 500  # the last frame of a file still arrives
        socket.immediate = 1  # nothing queues up for a worker that is away
        socket.connect(run_dir.address("frames"))
        if not source.live:
            _await_worker(socket, stop)
        log.info("capturing", source=source.name, live=source.live)
        pace = _Pace(stop)
        for sequence, frame in source.frames():
            if isinstance(frame, Unreadable):
                log.error("skipped", cause=str(frame.error))
                unreadable += 1
                continue
            if not source.live:
                pace.wait_for(sequence / fps if fps else frame.stream_time)
                frame = replace(frame, sent_at=time.monotonic())
            if stop.is_set():
                break
            socket.send(encode(frame))
            sent += 1
    log.info("stopped", frames=sent)
    return unreadable


def _await_worker(socket: Socket, stop: Event) -> None:
    """Frames sent before the worker's subscription arrives would be lost."""
    if not socket.poll(1000):
        log.info("waiting for the worker")
        while not (stop.is_set() or socket.poll(100)):
            pass


class _Pace:
    def __init__(self, stop: Event) -> None:
        self._stop = stop
        self._origin = -float("inf")

    def wait_for(self, seconds: float) -> None:
        """After a hiccup the schedule slips. Catching up would send a burst that no camera sends."""
        now = time.monotonic()
        self._origin = max(self._origin, now - seconds - 0.005)
        self._stop.wait(self._origin + seconds - now)
