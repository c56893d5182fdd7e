"""Users' files and their names."""

import fcntl
import io
import os
import re
import stat
import unicodedata
from collections import deque
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import IO, Any

from appliance.core.limits import MAX_FILES
from appliance.errors import IrispadError

_URL = re.compile(r"([a-zA-Z][a-zA-Z0-9+]+):/(?:[^/]*@)?(.*)")  # as a Path spells it, less any password


def text_of(path: Path | str) -> str:
    """A path as valid Unicode, which messages need and file names need not be."""
    return os.fsencode(path).decode(errors="backslashreplace")


def composed(name: str) -> str:
    """macOS spells é as an e and an accent, and other systems as one letter."""
    return unicodedata.normalize("NFC", name)


def read_bytes(path: Path, limit: int) -> bytes:
    """Refuses a file beyond the `limit` without reading it, and a pipe once it has gone beyond."""
    with path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        if size > limit or len(content := file.read((size or limit) + 1)) > limit:
            raise IrispadError(f"{path} is too large: the limit is {limit:,} bytes")
    return content


def read_text(path: Path, limit: int) -> str:
    try:
        return io.TextIOWrapper(io.BytesIO(read_bytes(path, limit)), "utf-8-sig").read()
    except UnicodeDecodeError as error:
        raise IrispadError(f"{path} is not UTF-8 text", "Save it as UTF-8") from error


def try_lock(file: IO[Any], shared: bool = False) -> bool:
    """Whether the lock was free. It lasts until the file is closed or the process ends."""
    try:
        fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def check_file(path: Path) -> int:
    """Returns its size, which is not zero."""
    try:
        status = path.stat()
        if stat.S_ISDIR(status.st_mode):
            raise IrispadError(f"{path} is a folder, not a file")
        if not stat.S_ISREG(status.st_mode):
            raise IrispadError(f"{path} is a pipe or a device, not a file", "Save it to a file first")
        if status.st_size:
            path.open("rb").close()
            return status.st_size
    except FileNotFoundError as error:
        if url := _URL.fullmatch(str(path)):
            raise IrispadError(
                f"{url[1]}://{url[2]} is a URL, and irispad opens none",
                "Download it, or take a network camera through a gstreamer: pipeline",
            ) from error
        raise IrispadError(f"{path} does not exist") from error
    except OSError as error:
        raise IrispadError(f"cannot read {path}: {error.strerror}") from error
    raise IrispadError(f"{path} is empty")


def files_in(
    folder: Path, suffixes: Collection[str] | None = None, beside: Iterable[Path] = ()
) -> list[Path]:
    """At any depth, without hidden files, and with frame2 before frame10.

    Links are followed, but each folder is read once, and by its own name if it can be.
    The folders `beside` are left out.
    """
    seen = {str(each) for each in folder.resolve().parents} | set(map(os.path.realpath, beside))
    waiting, count = deque([str(folder)]), 0
    found: list[str] = []
    while waiting:
        here = waiting.popleft()
        if (real := os.path.realpath(here)) in seen:
            continue
        seen.add(real)
        links = []
        with os.scandir(here) as entries:
            for entry in entries:
                if (count := count + 1) > MAX_FILES:
                    raise IrispadError(f"{folder} holds over {MAX_FILES:,} files", "Give a part of it")
                if entry.name.startswith("."):
                    continue
                if entry.is_symlink() and os.path.isdir(entry):  # noqa: PTH112
                    links.append(entry.path)
                elif entry.is_dir(follow_symlinks=False):
                    waiting.appendleft(entry.path)
                else:
                    found.append(entry.path)
        waiting.extend(sorted(links))
    found.sort(key=lambda name: (re.sub(r"\d+", lambda digits: digits[0].zfill(20), name), name))
    return [path for path in map(Path, found) if suffixes is None or path.suffix.lower() in suffixes]
