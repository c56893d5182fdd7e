"""Sends work to a Dask scheduler's workers, in place of this machine's cores."""

import itertools
import os
import pickle
import socket
import time
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from contextvars import ContextVar
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from appliance.core.progress import Progress, silent
from appliance.datasets.parallel import call_packed, in_processes
from appliance.errors import IrispadError, needs_extra
from appliance.service.process import forbid_core_files

if TYPE_CHECKING:
    from distributed import Client, Future

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

Mapper = Callable[[Callable[[_Item], _Result], Sequence[_Item]], Iterator[_Result]]

_CONNECT_SECONDS = 10
_BATCH_SECONDS = 0.5  # long beside the scheduler's millisecond a task, and short beside a run
_BATCHES_A_THREAD = 8  # sent ahead, so that no worker waits for another's results

_client: ContextVar["Client | None"] = ContextVar("client", default=None)


class ClusterError(IrispadError):
    """The work itself was sound, so what is done of it is kept."""


@contextmanager
def on_cluster(address: str | None, progress: Progress = silent) -> Iterator[None]:
    """Inside the block, `spread` uses that scheduler. Without an address it uses this machine."""
    if address is None:
        yield
        return
    with needs_extra("cluster"):
        from distributed import Client
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ClusterError(
            f"no Dask scheduler answers at {address}",
            "Give the address that `dask scheduler` prints, such as tcp://host:8786",
        ) from error
    token = _client.set(client)
    try:
        with client:
            if not client.nthreads():  # they may be in Slurm's queue
                progress("Waiting for a worker to join the scheduler", 0, 1)
                client.wait_for_workers(1)
            yield
    finally:
        _client.reset(token)


def is_on_cluster() -> bool:
    return _client.get() is not None


def spread(
    function: Callable[[_Item], _Result],
    items: Sequence[_Item],
    reads: Callable[[_Item], Iterable[Path]],
    locally: Mapper[_Item, _Result] = in_processes,
) -> Iterator[_Result]:
    """The results in order. An item `reads` files, which a worker must see as this machine does."""
    if (client := _client.get()) is None:
        return locally(function, items)
    return _on_workers(client, function, items, reads)


def _on_workers(
    client: "Client",
    function: Callable[[_Item], _Result],
    items: Sequence[_Item],
    reads: Callable[[_Item], Iterable[Path]],
) -> Iterator[_Result]:
    import dask

    def task(*arguments: object, run: bytes = pickle.dumps(_run)) -> Any:
        """It is pickled by value, so a worker that lacks irispad fails the task, and does not die of it."""
        return pickle.loads(run)(*arguments)

    name, ours, waiting = f"irispad-{uuid.uuid4().hex}", version("irispad"), iter(items)
    sent: deque[Future[Any]] = deque()
    size, ahead = 1, 0
    with _explained(client):
        # As a task, and not scattered: the scheduler can then give it out again when a worker dies.
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}):
            packed = client.submit(bytes, pickle.dumps(function), key=f"function-{name}")
        for number in itertools.count():
            if number % max(ahead, 1) == 0:  # workers come and go
                ahead = _BATCHES_A_THREAD * max(sum(client.nthreads().values()), 1)
            if batch := list(itertools.islice(waiting, size)):
                sizes = {path.absolute(): _size(path) for item in batch for path in reads(item)}
                work = pickle.dumps((_this_process(), sizes, batch))
                sent.append(client.submit(task, ours, packed, work, key=(name, number), priority=-number))
            while sent and (len(sent) >= ahead or not batch):
                results, seconds = sent.popleft().result()
                # Towards the end batches shrink, so that every worker has a share of what is left.
                left = waiting.__length_hint__() // ahead  # type: ignore[attr-defined]
                size = max(min(int(_BATCH_SECONDS * len(results) / seconds), left), 1)
                yield from results
            if not batch:
                return


@contextmanager
def _explained(client: "Client") -> Iterator[None]:
    from distributed import KilledWorker
    from distributed.comm.core import CommClosedError

    again = "run the same command again: it goes on where it was"
    try:
        yield
    except KilledWorker as error:
        raise ClusterError(
            "worker after worker died on the same piece of work", f"Give them more memory, and {again}"
        ) from error
    except ModuleNotFoundError as error:
        raise ClusterError(
            f"a worker lacks the package {error.name}", "Install irispad for every worker, as it is here"
        ) from error
    except Exception as error:
        if client.status == "running" and not isinstance(error, CancelledError | CommClosedError):
            raise
        raise ClusterError("the scheduler went away", f"Start it, and {again}") from error


def _run(ours: str, function: bytes, work: bytes) -> tuple[list[Any], float]:
    """On a worker. Also gives the seconds that it took."""
    worker = f"a worker on {socket.gethostname()}"
    if version("irispad") != ours:
        raise ClusterError(
            f"{worker} has irispad {version('irispad')}", f"Install {ours} there, as it is here"
        )
    sender, sizes, batch = pickle.loads(work)
    if sender != _this_process():  # a worker may be a thread of the user's own program
        forbid_core_files()
    for path, size in sizes.items():
        if size is not None and _size(path) != size:
            raise ClusterError(
                f"{worker} cannot see {path}" if _size(path) is None else f"{worker} has another {path}",
                "Share the folder with every worker, at the same path",
            )
    started = time.perf_counter()
    return [call_packed(function, item) for item in batch], time.perf_counter() - started


def _this_process() -> tuple[str, int]:
    return socket.gethostname(), os.getpid()


def _size(path: Path) -> int | None:
    """None where it cannot be read."""
    if not os.access(path, os.R_OK):
        return None
    return path.stat().st_size if path.is_file() else 0
