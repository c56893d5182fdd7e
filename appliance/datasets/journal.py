"""Each file's result, on disk as it comes, so that a run that was killed goes on where it was."""

import os
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

import msgspec

from appliance.core.files import text_of
from appliance.core.places import own_state
from appliance.core.progress import Progress
from appliance.datasets.cache import cache_key
from appliance.datasets.cluster import Mapper, spread
from appliance.datasets.lists import Entry
from appliance.datasets.parallel import in_processes
from appliance.model.fingerprints import digest_of

_Result = TypeVar("_Result")

_Line = tuple[int, msgspec.Raw]  # a key, and a result


class Journal:
    """JSON lines, which hold no pixels, and name only the files that are partly damaged."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def each_file(
        self,
        work: Callable[[Entry], _Result | str],
        entries: Sequence[Entry],
        *,
        kind: type[_Result],
        causes: object,
        step: str,
        progress: Progress,
        locally: Mapper[Entry, _Result | str] = in_processes,
    ) -> Generator[_Result | str, None, None]:
        """Each file's result, or why it is unreadable. A result depends on its file and on the `causes`."""
        task, earlier = cache_key(causes), self._read()
        keys = [_key(task, entry) for entry in entries]
        left = [entry for entry, key in zip(entries, keys, strict=True) if key not in earlier]
        if done := len(entries) - len(left):
            step = f"{step}, resuming after {done} files"
        progress(step, done, len(entries))
        fresh = spread(partial(_from_folder, work, Path.cwd()), left, lambda entry: [entry.path], locally)
        with self._path.open("ab", buffering=0) as file:
            file.write(b"\n")  # a kill may have cut the last line
            for key in keys:
                if key in earlier:
                    yield msgspec.json.decode(earlier[key], type=kind)
                    continue
                if not isinstance(result := next(fresh), str) and key is not None:
                    file.write(msgspec.json.encode((key, result)) + b"\n")
                progress(step, done := done + 1, len(entries))
                yield result
        next(fresh, None)  # which lets it finish

    def _read(self) -> dict[int | None, bytes]:
        results: dict[int | None, bytes] = {}
        with suppress(FileNotFoundError), self._path.open("rb") as lines:
            for line in lines:
                with suppress(msgspec.DecodeError):
                    key, result = msgspec.json.decode(line, type=_Line)
                    results[key] = bytes(result)
        return results


NO_JOURNAL = Journal(Path(os.devnull))


@contextmanager
def own_journal(*causes: object) -> Iterator[Journal]:
    """For a run that has no folder of its own. It lies in the user's state folder until the run succeeds."""
    path = own_state() / "unfinished" / f"{cache_key(*causes)}.jsonl"
    try:
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        path.touch()
    except OSError:  # as in a container without a home: the run works, but cannot resume
        yield NO_JOURNAL
        return
    yield Journal(path)
    path.unlink(missing_ok=True)


def _key(task: str, entry: Entry) -> int | None:
    """A file that has changed since is done again."""
    try:
        status = entry.path.stat()
    except OSError:
        return None
    version = status.st_size, status.st_mtime_ns, status.st_ctime_ns
    named = repr((task, str(entry.path.absolute()), entry.camera, version))
    return digest_of(named.encode())


def _from_folder(work: Callable[[Entry], _Result | str], folder: Path, entry: Entry) -> _Result | str:
    """Another process may have another current folder. A cause still names the file as the user did."""
    result = work(replace(entry, path=folder / entry.path))
    return (
        result.replace(text_of(folder / entry.path), text_of(entry.path))
        if isinstance(result, str)
        else result
    )
