from concurrent.futures import ThreadPoolExecutor

import numpy as np  # noqa: F401  (it loads BLAS)
from threadpoolctl import threadpool_info, threadpool_limits

from appliance.core.threads import one_blas_thread


def blas_threads():
    """Of numpy's own. Other libraries bring theirs, which may load later."""
    return [each["num_threads"] for each in threadpool_info() if "numpy" in each["filepath"]]


def test_blas_has_one_thread_until_the_last_caller_leaves():
    def another_caller():
        with one_blas_thread:
            return blas_threads()

    with threadpool_limits(2, "blas"), ThreadPoolExecutor(1) as pool:
        with one_blas_thread:
            assert (pool.submit(another_caller).result(), blas_threads()) == ([1], [1])
        assert blas_threads() == [2]


def test_the_next_call_lifts_a_limit_that_ctrl_c_left_behind():
    with threadpool_limits(2, "blas"):
        one_blas_thread.__enter__()
        with one_blas_thread:
            assert blas_threads() == [1]
        assert blas_threads() == [2]
