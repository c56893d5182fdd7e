import numpy as np  # noqa: F401  (it loads BLAS)
from threadpoolctl import threadpool_info, threadpool_limits

from appliance.core.threads import one_blas_thread


def blas_threads():
    """Of numpy's own. Other libraries bring theirs, which may load later."""
    return [each["num_threads"] for each in threadpool_info() if "numpy" in each["filepath"]]


def test_blas_has_one_thread_only_for_the_block():
    with threadpool_limits(2, "blas"):
        with one_blas_thread():
            assert blas_threads() == [1]
        assert blas_threads() == [2]
