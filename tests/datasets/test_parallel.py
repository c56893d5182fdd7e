"""Work on several cores, inside a program that is not ours."""

import os
import subprocess
import sys

import psutil
import pytest

from tests.service.rig import PATIENCE

HOST = """
import os, resource, sys, structlog
from appliance.datasets import parallel

parallel._TRIAL_SECONDS = parallel._WORTH_PROCESSES = 0
resource.setrlimit(resource.RLIMIT_CORE, (resource.getrlimit(resource.RLIMIT_CORE)[1],) * 2)
limit = resource.getrlimit(resource.RLIMIT_CORE)
list(parallel.in_processes(abs, range(9)))
assert (resource.getrlimit(resource.RLIMIT_CORE), structlog.is_configured()) == (limit, False)
"""
KILLED = """
import resource, sys
from appliance.datasets import parallel

parallel._TRIAL_SECONDS = parallel._WORTH_PROCESSES = 0
parallel.effective_n_jobs = lambda _: 2
start = parallel.Parallel
parallel.Parallel = lambda _, *more, **options: start(2, *more, **options)
*_, limit = parallel.in_processes(resource.getrlimit, [resource.RLIMIT_CORE] * 9)
print(*limit, flush=True)
sys.stdin.read()
"""


def test_on_one_core_the_program_keeps_its_logging_and_its_core_limit():
    result = subprocess.run(
        [sys.executable, "-c", HOST],
        env=os.environ | {"LOKY_MAX_CPU_COUNT": "1"},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr


@pytest.mark.slow
def test_helpers_leave_no_core_file_and_end_when_the_program_is_killed():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", KILLED], **pipes) as program:
        limit, helpers = program.stdout.readline(), psutil.Process(program.pid).children()
        program.kill()
        try:
            program.communicate(timeout=PATIENCE)  # each helper holds these pipes for as long as it runs
        except subprocess.TimeoutExpired:
            for helper in helpers:
                helper.kill()
            raise
    assert (limit, len(helpers) >= 2) == ("0 0\n", True)
