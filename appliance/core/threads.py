"""Keeps numpy's BLAS on the calling thread."""

from contextlib import AbstractContextManager
from functools import cache
from typing import Any


def one_blas_thread() -> AbstractContextManager[object]:
    """Limits BLAS to one thread. More gain nothing on small matrices, and delay a frame if a core is busy."""
    return _blas().limit(limits=1)


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController  # imported late, because it changes the environment

    return ThreadpoolController().select(user_api="blas")
