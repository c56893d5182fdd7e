"""When the console ends. Neither a stray Ctrl-C nor a dropped SSH session may cost the recordings."""

import os
import signal
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from appliance.console.commissioning import PATIENCE, Commissioning
from appliance.core.files import try_lock
from appliance.errors import IrispadError

_TICK = 0.05  # seconds
_CONFIRM_WITHIN = 10.0  # seconds


@contextmanager
def claimed(folder: Path) -> Iterator[Callable[[str], None]]:
    """One console for each user. It leaves its address, for one who has lost the session that printed it."""

    def leave(url: str) -> None:
        with suppress(OSError):  # a full disk does not stop the aiming
            os.pwrite(file.fileno(), f"{url} {os.getpid()}".encode(), 0)

    for each in (folder.parent, folder):
        each.mkdir(0o700, parents=True, exist_ok=True)
    (path := folder / "lock").touch(0o600)
    with path.open("r+") as file:
        if not try_lock(file):
            url, _, pid = file.read().partition(" ")
            fix = f"Carry on at {url} or end it with `kill {pid}`" if url else "Use that one, or stop it"
            raise IrispadError("you have another console running", fix)
        file.truncate(0)
        yield leave


class Terminal:
    """From its creation on, signals wait for `attend`."""

    def __init__(self, say: Callable[[str], None]) -> None:
        self._say, self._signals = say, deque[int]()
        self._asked_at = -_CONFIRM_WITHIN
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) is not signal.SIG_IGN:
                signal.signal(number, lambda heard, _: self._signals.append(heard))

    def attend(self, commissioning: Commissioning) -> None:
        """Returns when the console is to end."""
        alone = False
        while not (alone and time.monotonic() - commissioning.acted_at > PATIENCE):
            match self._signals.popleft() if self._signals else None:
                case None:
                    commissioning.tick()
                    time.sleep(_TICK)
                case signal.SIGHUP if alone:  # the shell sends one, and so does the kernel
                    pass
                case signal.SIGHUP:
                    _close_terminal()
                    if not commissioning.unfinished:
                        return
                    alone = True
                case signal.SIGINT if commissioning.unfinished and sys.stdin.isatty() and self._is_first():
                    self._say(
                        "The commissioning is unfinished. Ending deletes its recordings, unless you ticked "
                        '"Keep" on the page. Press Ctrl-C again to end.'
                    )
                case _:
                    return

    def _is_first(self) -> bool:
        before, self._asked_at = self._asked_at, time.monotonic()
        return self._asked_at - before > _CONFIRM_WITHIN


def _close_terminal() -> None:
    """Writing to one that has gone would fail."""
    with Path(os.devnull).open("r+b") as nowhere:
        for stream in range(3):
            os.dup2(nowhere.fileno(), stream)
