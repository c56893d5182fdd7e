"""Keeps a service going when nobody reads its stderr, or when that is closed or full."""

import atexit
import json
import os
import sys
from contextlib import suppress
from queue import Full, Queue
from threading import Thread

_STDERR = 2
_LONGEST_LINE = 8192  # bytes; a longer one is passed on in pieces
_LINES_QUEUED = 2000
_FAREWELL = 1.0  # seconds for the last lines to get out


def spool_stderr() -> None:
    """Replaces stderr with a pipe of our own, which also catches C libraries and tracebacks."""
    real, (source, sink) = os.dup(_STDERR), os.pipe()
    os.dup2(sink, _STDERR)
    os.close(sink)
    lines: Queue[bytes] = Queue(_LINES_QUEUED)
    dropped = 0

    def take_in() -> None:
        nonlocal dropped
        with os.fdopen(source, "rb") as pipe:
            while line := pipe.readline(_LONGEST_LINE):
                try:
                    lines.put_nowait(line)
                except Full:
                    dropped += 1
        lines.put(b"")

    def pass_on() -> None:
        reported = 0
        while line := lines.get():
            if lines.empty() and (count := dropped - reported):
                reported += count
                notice = {"event": "log lines were dropped", "level": "warning", "count": count}
                line += f"{json.dumps(notice)}\n".encode()
            with suppress(OSError):
                while line:
                    line = line[os.write(real, line) :]

    Thread(target=take_in, daemon=True).start()
    writer = Thread(target=pass_on, daemon=True)
    writer.start()

    @atexit.register
    def finish() -> None:
        sys.stderr.flush()
        os.dup2(os.open(os.devnull, os.O_WRONLY), _STDERR)
        writer.join(_FAREWELL)
