"""Follows the worker's stream on a thread, and keeps only the latest of it."""

import time
from collections import deque
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, field
from threading import Lock, Thread

from msgspec.structs import replace

from appliance.core.limits import MAX_SOURCES
from appliance.errors import IrispadError
from appliance.service.process import Stop
from appliance.wire.decision import Decision, Judged
from appliance.wire.events import Event, PresentationEnded
from appliance.wire.messages import DriftStatus, SourceStatus, Status, decode, decode_event
from appliance.wire.sockets import EVENT, JUDGED, REQUEST_JUDGED, STATUS, RunDir, Subscription

FRESH = 1.0  # seconds for which a picture or a heartbeat counts as live
DECISIONS_KEPT = 300  # of each camera

_QUEUED = 32
_PRESENTATIONS_KEPT = 8


def camera_of(message: Decision | SourceStatus | DriftStatus | PresentationEnded) -> str:
    """The page's name for its source. A camera and requests are kept apart, even under one name."""
    return f"{message.source} (by request)" if message.requested else message.source


@dataclass
class Camera:
    latest: Judged
    heard_at: float
    decisions: deque[Decision] = field(default_factory=lambda: deque(maxlen=DECISIONS_KEPT))

    def is_fresh(self, now: float) -> bool:
        return now - self.heard_at <= FRESH


class Feed:
    """Read its attributes under `lock`."""

    def __init__(self, run_dir: RunDir, listener: Callable[[Judged], None]) -> None:
        self.lock = Lock()
        self.status: Status | None = None
        self.sources: dict[str, SourceStatus] = {}
        self.cameras: dict[str, Camera] = {}
        # The newest first, each with the time that it ended.
        self.presentations: deque[tuple[float, PresentationEnded]] = deque(maxlen=_PRESENTATIONS_KEPT)
        self._run_dir, self._listener, self._stop = run_dir, listener, Stop()
        self._thread = Thread(target=self._follow, daemon=True)

    def __enter__(self) -> "Feed":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.ask()
        self._thread.join()

    def _follow(self) -> None:
        with closing(
            Subscription(self._run_dir, EVENT, JUDGED, REQUEST_JUDGED, STATUS, capacity=_QUEUED)
        ) as results:
            while not self._stop.asked:
                with suppress(IrispadError):  # a worker of another version is as good as none
                    match results.receive(0.1):
                        case (topic, data) if topic == STATUS:
                            self._beat(decode(data, Status))
                        case (topic, data) if topic == EVENT:
                            self._happened(decode_event(data))
                        case (_, data):
                            self._add(decode(data, Judged))

    def _add(self, judged: Judged) -> None:
        now = time.monotonic()
        with self.lock:
            camera = self.cameras.setdefault(camera_of(judged.decision), Camera(judged, now))
            camera.latest, camera.heard_at = judged, now
            camera.decisions.append(judged.decision)
        self._listener(judged)

    def _happened(self, event: Event) -> None:
        if isinstance(event, PresentationEnded):
            with self.lock:
                self.presentations.appendleft((time.monotonic(), event))

    def _beat(self, status: Status) -> None:
        """A stage may ask only when it sees an eye, so it stays here after the worker stops listing it."""
        listed = {camera_of(source): source for source in status.sources}
        with self.lock:
            idle = [name for name, each in self.sources.items() if each.requested and name not in listed]
            kept = {name: replace(self.sources[name], fps=0.0) for name in idle[-MAX_SOURCES:]}
            self.status, self.sources = status, kept | listed
            self.cameras = {name: camera for name, camera in self.cameras.items() if name in self.sources}
