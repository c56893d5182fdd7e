"""How our processes behave: no core files, logs on stderr, and an orderly end."""

import logging
import os
import resource
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Thread

import structlog
from structlog.dev import ConsoleRenderer
from structlog.processors import JSONRenderer, TimeStamper, add_log_level
from structlog.typing import Processor

from appliance.service.spool import spool_stderr

SUPERVISED = "IRISPAD_SUPERVISED"  # set by `run` and `demo` for their children

_NOTICE_A_STOP = 0.05  # seconds
_WATCH_PARENT_EVERY = 0.5


def supervised() -> bool:
    return SUPERVISED in os.environ


def forbid_core_files() -> None:
    """Switches off core dumps, which would hold pictures of eyes."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # A crash reporter may ignore that limit, so also exclude all memory from any dump.
    with suppress(OSError):
        Path("/proc/self/coredump_filter").write_text("0")


def prepare_helper(parent: int) -> None:
    """Prepares a child that shares the `parent`'s work. It ends with the parent, even after SIGKILL."""

    def end_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(_WATCH_PARENT_EVERY)
        os._exit(2)

    forbid_core_files()
    Thread(target=end_with_parent, daemon=True).start()


def prepare(service: bool = False) -> None:
    """Sets up logging, in our own processes only. A `service` keeps running even if its log blocks."""
    forbid_core_files()
    if sys.stderr is None:  # it was closed before we started
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        sys.stderr = open(2, "w")  # noqa: SIM115
    level = logging.WARNING if supervised() else logging.INFO
    # Both styles quote their values, so a name cannot forge a line or move the cursor.
    style: list[Processor] = (
        [TimeStamper("%H:%M:%S", utc=False), ConsoleRenderer(repr_native_str=True)]
        if sys.stderr.isatty()
        else [TimeStamper("iso"), JSONRenderer()]
    )
    if service:
        spool_stderr()
    structlog.configure(
        processors=[add_log_level, *style],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.PrintLoggerFactory(sys.stderr),
    )


class Stop:
    """A request to stop. `threading.Event` will not do: on Python 3.10 its wait uses the wall clock."""

    def __init__(self) -> None:
        self.asked = False

    def ask(self, *_: object) -> None:
        self.asked = True

    def wait(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while not self.asked and (left := end - time.monotonic()) > 0:
            time.sleep(min(left, _NOTICE_A_STOP))

    @classmethod
    def on_signals(cls) -> "Stop":
        """A `Stop` that is set by Ctrl-C, by SIGTERM and, in a supervised child, when the parent ends."""
        stop = cls()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, stop.ask)
        if supervised():
            Thread(target=lambda: stop.ask(os.read(sys.stdin.fileno(), 1)), daemon=True).start()
        return stop


@contextmanager
def in_background(task: Callable[[Stop], object]) -> Iterator[None]:
    """Runs `task` on a thread until the block ends."""
    stop = Stop()
    thread = Thread(target=task, args=(stop,))
    thread.start()
    try:
        yield
    finally:
        stop.ask()
        thread.join()
