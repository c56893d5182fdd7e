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

# Matches a URL after `Path` has collapsed its `//`, and leaves any password out of the groups.
_URL = re.compile(r"([a-zA-Z][a-zA-Z0-9+]+):/(?:[^/]*@)?(.*)")


def text_of(path: Path | str) -> str:
    """The path as valid Unicode. A file's name may be invalid, but a message must not be."""
    return os.fsencode(path).decode(errors="backslashreplace")


def composed(name: str) -> str:
    """The name in one Unicode form. macOS writes é as two characters, and other systems as one."""
    return unicodedata.normalize("NFC", name)


def read_bytes(path: Path, limit: int) -> bytes:
    """Refuses a file over `limit` without reading it. A pipe is refused as soon as it passes the limit."""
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
    """Takes the lock if it is free, and says whether it did. Closing the file releases it."""
    try:
        fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def check_file(path: Path) -> int:
    """Returns the file's size. Anything but a regular file with content is an error."""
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
    """The files at any depth, without hidden ones, sorted so that frame2 comes before frame10.

    Links are followed, but each folder is read once, under its real path if possible. The folders in `beside`
    are skipped.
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
