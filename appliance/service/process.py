"""How our processes behave: no core files, logs on stderr, and an orderly end."""

import logging
import os
import resource
import signal
import sys
from threading import Event, Thread

import structlog

SUPERVISED = "IRISPAD_SUPERVISED"  # set by `run` and `demo` for their children


def prepare() -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a core file would hold eyes
    level = logging.WARNING if SUPERVISED in os.environ else logging.INFO
    structlog.configure(
        processors=[
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper("%H:%M:%S", utc=False),
            # Values are quoted, so a name cannot forge a line or move the cursor.
            structlog.dev.ConsoleRenderer(colors=sys.stderr.isatty(), repr_native_str=True),
        ],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.PrintLoggerFactory(sys.stderr),
    )


def stop_event() -> Event:
    """Set by Ctrl-C, by SIGTERM and, under supervision, by the parent's end, however it comes."""
    stop = Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        # From a thread, because the handler may have interrupted `stop.wait` while it held the lock.
        signal.signal(number, lambda *_: Thread(target=stop.set).start())

    def follow_parent() -> None:
        os.read(sys.stdin.fileno(), 1)
        stop.set()

    if SUPERVISED in os.environ:
        Thread(target=follow_parent, daemon=True).start()
    return stop
