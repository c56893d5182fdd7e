"""The folder where a long run keeps what a rerun needs."""

import hashlib
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

from appliance.core.files import try_lock
from appliance.core.outputs import NO_ROOM
from appliance.datasets.cluster import ClusterError
from appliance.errors import IrispadError

SURVEY = "survey.jsonl"  # the journal of the search for irises


def cache_key(*causes: object) -> str:
    """A checksum of everything that a cached result depends on."""
    return hashlib.sha256(repr((version("irispad"), *causes)).encode()).hexdigest()[:16]


@contextmanager
def cache_for(output: Path, chosen: Path | None = None) -> Iterator[Path]:
    """One run has it at a time. Unless it was `chosen`, it lies beside the output until the run succeeds."""
    output = output.resolve()
    cache = chosen or output.with_name(f".{output.name}.unfinished")
    if cache.resolve().is_relative_to(output):
        raise IrispadError("the cache is inside the output, which is replaced whole", "Give another folder")
    cache.mkdir(0o700, parents=True, exist_ok=True)
    with (cache / "lock").open("w") as lock:
        if not try_lock(lock):
            raise IrispadError(f"another run is using {cache}", "Wait for it")
        try:
            yield cache
        except OSError as error:
            if error.errno not in NO_ROOM:
                raise
            raise IrispadError(f"cannot write {cache}: {error.strerror}") from error
        except IrispadError as error:
            # A dataset that is refused leaves nothing behind.
            begun = {path.name for path in cache.iterdir()} - {"lock", SURVEY}
            if not (chosen or begun or isinstance(error, ClusterError)):
                shutil.rmtree(cache)
            raise
        if not chosen:
            shutil.rmtree(cache)
