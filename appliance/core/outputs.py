"""Writes outputs so that a failure leaves either the whole old output or the whole new one."""

import errno
import fcntl
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from appliance.core.files import try_lock
from appliance.errors import IrispadError

IsOurs = Callable[[Path], bool]

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

# The prefix of a folder beside the output. It holds the three entries named below.
_SCRATCH = ".irispad-"
_LOCK, _DRAFT, _REPLACED = "lock", "draft", "replaced"


def check_output(path: Path, force: bool, is_ours: IsOurs = Path.is_file) -> None:
    """Raises if `path` may not be written.

    Even `force` replaces only the kind of output that we write, so a mistyped path deletes nothing else.
    """
    folder = next(parent for parent in (*path.resolve().parents, Path("/")) if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise IrispadError(f"cannot write {path}: {folder} is not a folder that you may write to")
    if path.resolve() == Path.cwd():
        raise IrispadError("the output would replace the current folder", "Name a folder inside it")
    if not path.exists() or (path.is_dir() and not any(path.iterdir())):
        return
    if not is_ours(path):
        raise IrispadError(f"{path} exists and holds something else", "Choose another path")
    if not force:
        raise _taken(path)


def _taken(path: Path) -> IrispadError:
    return IrispadError(f"{path} already exists", "Choose another path, or replace it with `force=True`")


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Reports a failed write as an error about `path`, and not about a temporary file."""
    try:
        yield
    except OSError as error:
        if error.errno in (errno.EEXIST, errno.ENOTEMPTY) and os.path.lexists(path):
            raise _taken(path) from error
        raise IrispadError(f"cannot write {path}: {error.strerror}") from error


@contextmanager
def staged(
    path: Path, force: bool = False, is_ours: IsOurs = Path.is_file, *, private: bool = False
) -> Iterator[Path]:
    """Yields a path to write a file or a folder to. It becomes `path` if the block succeeds.

    `check_output` runs again at the end, in case something has appeared at `path` meanwhile. Only its owner
    can read a `private` output. Use that for anything that holds eyes or their features.
    """
    target = path.resolve()
    with _scratch(path, target.parent) as scratch:
        draft = scratch / _DRAFT / target.name
        try:
            yield draft
        except OSError as error:
            if error.errno not in NO_ROOM and not str(error.filename).startswith(str(scratch)):
                raise  # this error did not come from writing the output
            raise IrispadError(f"cannot write {path}: {error.strerror}") from error
        with writing(path):
            for part in (*draft.rglob("*"), draft):
                if private:
                    with suppress(PermissionError):  # FAT has no modes
                        part.chmod(0o700 if part.is_dir() else 0o600)
                sync(part)  # a power cut after the rename must not leave empty files
            check_output(path, force, is_ours)
            if target.is_dir() and force:
                target.rename(scratch / _REPLACED / target.name)
            elif target.is_dir():
                target.rmdir()
            if not (force or draft.is_dir()):
                # Claim the name first, because a rename would silently replace an existing file.
                target.touch(0o600, exist_ok=False)
            draft.replace(target)
            sync(target.parent)


def write_private(path: Path, content: bytes, force: bool) -> None:
    """Writes a small file for its owner alone. It does not sync, so use it only for what can be remade."""
    with writing(path):
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        if force:
            path.unlink(missing_ok=True)
        path.touch(0o600, exist_ok=False)
        try:
            path.write_bytes(content)
        except BaseException:
            path.unlink()
            raise


def sync(path: Path) -> None:
    try:
        handle = os.open(path, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)
    except OSError:
        if not path.is_dir():  # not every file system syncs a folder
            raise


def sweep(folder: Path) -> None:
    """Removes scratch folders that killed commands left. A running command still holds its lock."""
    for draft in list(folder.glob(f"{_SCRATCH}*/{_DRAFT}")):
        with suppress(OSError):
            if draft.parent.lstat().st_uid == os.geteuid() and not draft.parent.is_symlink():
                with (draft.parent / _LOCK).open("ab") as lock:
                    if try_lock(lock):
                        _clear(draft.parent)


@contextmanager
def _scratch(path: Path, folder: Path) -> Iterator[Path]:
    with ExitStack() as stack:
        with writing(path):
            folder.mkdir(parents=True, exist_ok=True)
            sweep(folder)
            scratch = Path(tempfile.mkdtemp(dir=folder, prefix=_SCRATCH))
            stack.callback(_clear, scratch)
            fcntl.flock(stack.enter_context((scratch / _LOCK).open("ab")), fcntl.LOCK_EX)
            (scratch / _REPLACED).mkdir()
            (scratch / _DRAFT).mkdir()  # `sweep` looks for this folder, so make it only under the lock
        yield scratch


def _clear(scratch: Path) -> None:
    """Removes a scratch folder. An old output that was moved into it is restored, unless it was replaced."""
    for old in scratch.glob(f"{_REPLACED}/*"):
        if (scratch / _DRAFT / old.name).exists() and not (scratch.parent / old.name).exists():
            with suppress(FileNotFoundError):
                old.rename(scratch.parent / old.name)
    shutil.rmtree(scratch / _REPLACED, ignore_errors=True)
    shutil.rmtree(scratch, ignore_errors=True)
