"""Notices when the whole process was suspended, which a caller could not tell from a pause in its input."""

import time
from threading import Lock, Thread

_TICK, _LATE = 0.05, 0.25  # seconds


class StallDetector:
    """Runs a thread that wakes at short intervals. A late wake-up means that the process was stalled."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._ticked_at: float | None = None
        self._left = self._lost = 0.0

    def watch(self, seconds: float) -> None:
        """Keeps watching for `seconds`, not counting any stall."""
        with self._lock:
            self._left = seconds
            if self._ticked_at is None:
                self._ticked_at = time.monotonic()
                Thread(target=self._beat, daemon=True).start()

    def lost(self) -> float:
        """The seconds of stall since the last call."""
        with self._lock:
            self._tick()
            lost, self._lost = self._lost, 0.0
        return lost

    def _beat(self) -> None:
        while True:
            time.sleep(_TICK)
            with self._lock:
                self._tick()
                if self._left <= 0:
                    self._ticked_at = None
                    return

    def _tick(self) -> None:
        if (before := self._ticked_at) is not None:
            self._ticked_at = time.monotonic()
            if (gap := self._ticked_at - before) > _LATE:
                self._lost += gap
            else:
                self._left -= gap
