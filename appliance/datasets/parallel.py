"""Work on every core of this machine. Results come in order, as they are ready."""

import os
import pickle
import time
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from threading import Lock
from typing import Any, TypeVar

from joblib import Parallel, delayed, effective_n_jobs

from appliance.service.process import prepare_helper

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_TRIAL_SECONDS = 1.0  # of work, which show how long the rest will take
_WORTH_PROCESSES = 2.0  # seconds of work left: each process takes about one to start

_unpacking = Lock()


def in_processes(function: Callable[[_Item], _Result], items: Sequence[_Item]) -> Iterator[_Result]:
    """For work that holds the interpreter's lock, as locating does. A short job stays in this process."""
    if effective_n_jobs(-1) == 1:
        yield from map(function, items)
        return
    start, done = time.perf_counter(), 0
    while not _is_worth_processes(time.perf_counter() - start, done, len(items) - done):
        if done == len(items):
            return
        yield function(items[done])
        done += 1
    packed = pickle.dumps(function)
    helpers = Parallel(-1, "loky", return_as="generator", initializer=prepare_helper, initargs=(os.getpid(),))
    yield from helpers(delayed(call_packed)(packed, item) for item in items[done:])


def _is_worth_processes(seconds: float, done: int, left: int) -> bool:
    return done > 0 and left > 1 and seconds > _TRIAL_SECONDS and seconds / done * left > _WORTH_PROCESSES


def in_threads(function: Callable[[_Item], _Result], items: Sequence[_Item]) -> Iterator[_Result]:
    """For work inside the libraries, which can then share one network."""
    return Parallel(-1, "threading", return_as="generator")(delayed(function)(item) for item in items)


def call_packed(function: bytes, item: object) -> Any:
    """In another process. It unpacks the function once, so a model inside it starts once."""
    with _unpacking:
        unpacked = _unpacked(function)
    return unpacked(item)


@lru_cache(2)  # two people may share a cluster
def _unpacked(function: bytes) -> Callable[[object], Any]:
    return pickle.loads(function)
