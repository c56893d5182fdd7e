"""Gives the lines of logs, from files, standard input or the journal."""

import gzip
import subprocess
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO

from appliance.core.limits import MAX_LINE
from appliance.errors import IrispadError

STDIN = Path("-")

_GZIP = b"\x1f\x8b"
_UNITS = ("irispad-worker.service", "irispad-capture@*.service")


def file_lines(path: Path, on_damage: Callable[[str], object]) -> Iterator[bytes]:
    """A damaged gzip file gives its lines up to the damage."""
    with open(0, "rb", closefd=False) if path == STDIN else path.open("rb") as file:
        try:
            yield from _lines(gzip.GzipFile(fileobj=file) if file.peek().startswith(_GZIP) else file)
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            on_damage(f"{path} is damaged, and was read only in part: {error}")


def journal_lines(since: float) -> Iterator[bytes]:
    command = ["journalctl", "--output=cat", "--all", "--no-pager", *(f"--unit={unit}" for unit in _UNITS)]
    if since > 0:
        command.append(f"--since=@{since:.0f}")
    try:
        journal = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)
    except FileNotFoundError:
        raise IrispadError("this machine has no journalctl", "Give the worker's log as a file") from None
    with journal:
        assert journal.stdout
        yield from _lines(journal.stdout)
    if journal.returncode:
        raise IrispadError("journalctl failed", "Run this with sudo, or give the worker's log as a file")


def _lines(file: IO[bytes] | gzip.GzipFile) -> Iterator[bytes]:
    """Of a line that is too long to be ours, only the end is kept."""
    line = b""
    while part := file.readline(MAX_LINE):
        line = line[-MAX_LINE:] + part
        if line.endswith(b"\n"):
            yield line
            line = b""
    if line:
        yield line
