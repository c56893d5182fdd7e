"""How a frame uses a second core: only where one is free, and never by spinning on it."""

import os
from functools import cached_property
from threading import Lock, get_ident
from typing import Any


class _OneBlasThread:
    """Keeps numpy's BLAS on the calling thread. Its others gain nothing on our small matrices.

    They spin on a core each, and while those cores are busy a product can wait tens of milliseconds for them.
    The limit holds for the whole process, so the first thread to enter sets it and the last lifts it.
    """

    def __init__(self) -> None:
        self._before: list[tuple[Any, int]] = []
        self._reset()
        os.register_at_fork(after_in_child=self._reset)

    def _reset(self) -> None:
        # Threads, and not a count, so that a caller's next check mends whatever Ctrl-C cut short.
        self._callers: set[int] = set()
        self._lock = Lock()

    @cached_property
    def _libraries(self) -> list[Any]:
        from threadpoolctl import ThreadpoolController  # not before it is needed: it changes the environment

        return ThreadpoolController().select(user_api="blas").lib_controllers

    def __enter__(self) -> None:
        with self._lock:
            self._callers.add(get_ident())
            self._before = self._before or [(each, each.get_num_threads()) for each in self._libraries]
            for library, _ in self._before:
                library.set_num_threads(1)

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._callers.discard(get_ident())
            if not self._callers:
                for library, threads in self._before:
                    library.set_num_threads(threads)
                self._before = []


one_blas_thread = _OneBlasThread()
