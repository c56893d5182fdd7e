"""Tells a stage's own pauses, which count as an empty view, from time that it lost to the network."""

import math
from threading import Lock

from appliance.core.limits import MAX_SECONDS


class Pauses:
    """Measures pauses: times in which no thread is waiting for the answer to a request."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._requests, self._idle_since, self._longest = 0, -math.inf, 0.0

    def begin_request(self, now: float) -> float:
        """Returns the longest pause since the last answer."""
        with self._lock:
            if not self._requests:
                self._longest = max(self._longest, min(now - self._idle_since, MAX_SECONDS))
            self._requests += 1
            return self._longest

    def end_request(self, now: float, is_answered: bool) -> None:
        with self._lock:
            self._requests, self._idle_since = self._requests - 1, now
            if is_answered:
                self._longest = 0.0
