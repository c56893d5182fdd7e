"""Keeps numpy's BLAS on the calling thread."""

from contextlib import AbstractContextManager
from functools import cache
from typing import Any


def one_blas_thread() -> AbstractContextManager[object]:
    """Its other threads gain nothing on small matrices, and beside a busy core they stall a frame."""
    return _blas().limit(limits=1)


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController  # not before it is needed: it changes the environment

    return ThreadpoolController().select(user_api="blas")
