import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np  # noqa: F401  (it loads BLAS)
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from appliance.core.threads import one_blas_thread, side_by_side

PATIENCE = 20


def test_the_two_run_at_once():
    meeting, met = threading.Barrier(2, timeout=PATIENCE), []
    assert side_by_side(meeting.wait, lambda: met.append(meeting.wait())) == 1 - met[0]


def test_work_that_has_not_begun_is_done_by_the_caller():
    busy, free, threads = threading.Event(), threading.Event(), []

    def while_it_is_busy():
        assert busy.wait(PATIENCE)
        side_by_side(list, lambda: threads.append(threading.current_thread()))
        free.set()

    side_by_side(while_it_is_busy, lambda: (busy.set(), free.wait(PATIENCE)))
    assert threads == [threading.current_thread()]


def test_a_failure_of_either_reaches_the_caller():
    begun = threading.Event()
    with pytest.raises(ZeroDivisionError):
        side_by_side(lambda: begun.wait(PATIENCE), lambda: (begun.set(), 1 / 0))
    with pytest.raises(ZeroDivisionError):
        side_by_side(lambda: 1 / 0, list)


@pytest.mark.parametrize(
    "program",
    [
        "if os.fork(): os.wait()\nelse: meeting = threading.Barrier(2, timeout=20); "
        "side_by_side(meeting.wait, meeting.wait); say()",
        "threading.Thread(target=lambda: (threading.main_thread().join(), say())).start()",
        "from appliance.core.threads import one_blas_thread as limit\nlimit._lock.acquire()\n"
        "if os.fork(): os.wait()\nelse:\n signal.alarm(20)\n with limit: say()",
    ],
    ids=["in a forked child", "after the main thread", "forked in the middle of a check"],
)
def test_it_works_in_a_program_of_any_shape(program):
    start = (
        "import os, signal, threading\nfrom appliance.core.threads import side_by_side\n"
        "side_by_side(list, list)\ndef say(): side_by_side(list, lambda: print('done'))\n"
    )
    done = subprocess.run([sys.executable, "-c", start + program], capture_output=True, text=True, timeout=60)
    assert done.stdout == "done\n", done.stderr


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
