"""Tells systemd that we are ready, and still working. Without systemd it does nothing."""

import os
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress


def notify(**fields: object) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        # A line break in a value would start another field.
        message = "\n".join(f"{key}={' '.join(str(value).split())}" for key, value in fields.items())
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender, suppress(OSError):
            sender.sendto(
                message.encode(errors="replace"),
                socket.MSG_DONTWAIT,
                "\0" + address[1:] if address.startswith("@") else address,
            )


class Watchdog:
    """systemd's watchdog. Only the work loop feeds it, so a hung loop gets the process restarted."""

    def __init__(self) -> None:
        self._microseconds = int(os.environ.get("WATCHDOG_USEC", 0))
        self._due = 0.0

    def feed(self) -> None:
        if self._microseconds and time.monotonic() >= self._due:
            self._due = time.monotonic() + self._microseconds / 1e6 / 10
            notify(WATCHDOG=1)

    @contextmanager
    def extended(self, seconds: float) -> Iterator[None]:
        if self._microseconds:
            notify(WATCHDOG_USEC=round(1e6 * seconds))
        try:
            yield
        finally:
            if self._microseconds:
                notify(WATCHDOG_USEC=self._microseconds)
