"""The capture loops: one that keeps a camera going, and one that plays a file."""

import secrets
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import structlog
import zmq

from appliance.core.limits import MAX_NAME
from appliance.errors import IrispadError
from appliance.service.process import Stop
from appliance.service.systemd import Watchdog, notify
from appliance.sources.camera_faults import CameraFaultError
from appliance.sources.source import Picture, Source, Unreadable
from appliance.wire.messages import Fault, FaultReport, encode
from appliance.wire.sockets import RunDir, Socket, new_socket

log = structlog.get_logger()

_FRAMES_QUEUED = 8
_REOPEN_EVERY = 0.5  # seconds
# A camera counts as recovered after this many seconds of pictures. A frozen one is noticed sooner.
_HEALED_AFTER = 1.5


@contextmanager
def _connected(run_dir: RunDir) -> Iterator[Socket]:
    with zmq.Context() as context, new_socket(zmq.XPUB, _FRAMES_QUEUED, context) as socket:
        socket.linger = 500  # so that a file's last frame is delivered before we exit
        socket.immediate = 1  # nothing queues up for a worker that is away
        socket.connect(run_dir.address("frames"))
        yield socket


def keep_capturing(
    open_source: Callable[[], Source],
    names: Sequence[str],
    run_dir: RunDir,
    stop: Stop,
    wait: bool = False,
    group: str | None = None,
) -> None:
    """Reopens the camera after any fault. Without `wait`, a fault before its first frame is an error."""
    watchdog, complaint = Watchdog(), None
    with _connected(run_dir) as socket:
        notify(READY=1, STATUS="opening the camera")
        while not stop.asked:
            try:
                source, run = open_source(), secrets.token_hex(4)
                for picture in source.pictures:
                    if stop.asked or isinstance(picture, Unreadable):
                        break
                    socket.send(encode(source.frame(picture, run)))
                    watchdog.feed()
                    wait = True
                    if complaint != "" and picture.time >= (_HEALED_AFTER if complaint else 0):
                        complaint = ""
                        size = f"{picture.image.shape[1]}x{picture.image.shape[0]}"
                        log.info("capturing", sources=names, camera=picture.camera, size=size)
                        notify(STATUS=f"capturing {size}")
            except IrispadError as error:
                if stop.asked:  # the signal cut a read short
                    break
                if not wait:
                    raise
                fault = error.fault if isinstance(error, CameraFaultError) else Fault.UNUSABLE
                for name in names:
                    report = FaultReport(
                        source=name[:MAX_NAME],
                        fault=fault,
                        detail=str(error)[:500],
                        group=group and group[:MAX_NAME],
                    )
                    socket.send(encode(report))
                if complaint != str(error):
                    complaint = str(error)
                    log.warning("camera fault", sources=names, fault=fault, detail=complaint)
                    notify(STATUS=complaint)
                watchdog.feed()
                stop.wait(_REOPEN_EVERY)
    log.info("stopped")


def play(
    open_source: Callable[[], Source],
    run_dir: RunDir,
    stop: Stop,
    fps: float | None = None,
    loop: bool = False,
) -> int:
    """Plays a file at its own rate, or at `fps`. Returns how many of its pictures were unreadable."""
    watchdog, source = Watchdog(), open_source()
    sent = unreadable = 0
    with _connected(run_dir) as socket:
        notify(READY=1, STATUS="playing a file")
        _await_worker(socket, stop, watchdog)
        log.info("playing", source=source.name)
        if source.warning:
            log.warning("unusable frame rate", detail=source.warning)
        while True:
            scheduler, run = _Scheduler(stop, fps), secrets.token_hex(4)
            for picture in source.pictures:
                if isinstance(picture, Unreadable):
                    log.error("skipped", cause=str(picture.error))
                    unreadable += 1
                    continue
                scheduler.wait_for(picture)
                if stop.asked:
                    break
                socket.send(encode(source.frame(picture, run)))
                watchdog.feed()
                sent += 1
            if stop.asked or not (loop and sent):
                break
            stop.wait(1 / (fps or 30))
            source = open_source()
    log.info("stopped", frames=sent)
    return unreadable


def _await_worker(socket: Socket, stop: Stop, watchdog: Watchdog) -> None:
    """Waits for the worker to subscribe. Frames sent before that would be lost."""
    if not socket.poll(1000):
        log.info("waiting for the worker")
        while not (stop.asked or socket.poll(100)):
            watchdog.feed()


class _Scheduler:
    def __init__(self, stop: Stop, fps: float | None) -> None:
        self._stop, self._fps = stop, fps
        self._origin = -float("inf")
        self._turns: Counter[str | None] = Counter()

    def wait_for(self, picture: Picture) -> None:
        """Sleeps until the picture is due. After a delay it does not catch up, as that would send a burst."""
        due = picture.time if picture.due is None else picture.due
        if self._fps:  # each source of a recording gets that rate
            self._turns[picture.source] = max([self._turns[picture.source] + 1, *self._turns.values()])
            due = self._turns[picture.source] / self._fps
        now = time.monotonic()
        self._origin = max(self._origin, now - due - 0.005)
        self._stop.wait(self._origin + due - now)
