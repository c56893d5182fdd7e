"""What a flood, a long run and open browsers do to the worker."""

import os
import shutil
import subprocess
import sys
import time

import numpy as np
import psutil

from appliance.client import Client
from appliance.wire.messages import Status
from tools.trials.bench import PATIENCE, Bench, decisions


def flood(bench: Bench, seconds: float) -> dict[str, object]:
    """One source, ever faster, until it offers ten frames for each that the worker judges."""
    bench.start("worker")
    Client(patience=PATIENCE).status()
    for fps in range(1000, 5001, 500):
        with bench.feeding(f"flood-{fps}", fps):
            time.sleep(1)
            before, memory = Client().status(), _own_memory(bench.processes["worker"])
            judged = [(each.timings_ms.total, each.latency_ms, each.score) for each in decisions(seconds)]
            after, grown = Client().status(), _own_memory(bench.processes["worker"]) - memory
        if (ratio := (_offered(after) - _offered(before)) / (after.decided - before.decided)) >= 10:
            break
    times, latencies, scores = np.array(judged, float).T
    return {
        "frames offered for each one decided": round(ratio, 1),
        "scored": f"{np.isfinite(scores).sum()} of {len(scores)}",
        "ms a frame, median and p99": np.nanpercentile(times, [50, 99]).round(1).tolist(),
        "latency, ms, median and p99": np.percentile(latencies, [50, 99]).round(1).tolist(),
        "memory grown, MB": round(grown / 1e6, 2),
        "unaccounted for": _unaccounted(after),
    }


def soak(bench: Bench, seconds: float) -> dict[str, object]:
    """People and attacks in turn, with a client that comes, asks and goes every second."""
    for name in ("worker", "door"):
        bench.start(name)
    Client(patience=PATIENCE).status()

    def usage_after(seconds: float) -> dict[str, tuple[int, int]]:
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            with Client(patience=PATIENCE) as client:
                client.check(bench.eyes[0], source="asker", timeout=PATIENCE)
                client.status()
            time.sleep(1)
        return {name: (_own_memory(each), each.num_fds()) for name, each in bench.processes.items()}

    warm, last, status = usage_after(seconds / 10), usage_after(seconds), Client().status()
    return {
        "decided": f"{status.decided} of {status.received}",
        "unaccounted for": _unaccounted(status),
        "memory grown, MB": {name: round((last[name][0] - warm[name][0]) / 1e6, 2) for name in warm},
        "descriptors gained": {name: last[name][1] - warm[name][1] for name in warm},
    }


def console(bench: Bench, seconds: float) -> dict[str, object]:
    """Three Chromiums on the console, on these same cores. One is stopped in mid-stream."""
    from playwright.sync_api import sync_playwright

    for name in ("worker", "door"):
        bench.start(name)
    command = [sys.executable, "-m", "appliance", "console", "--port=0"]
    own_state = os.environ | {"XDG_STATE_HOME": str(bench.folder)}
    served = psutil.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=own_state, text=True
    )
    bench.processes["console"], url = served, served.stdout.readline()
    with sync_playwright() as playwright:
        pages = []
        for _ in range(3):
            others = set(psutil.Process().children(recursive=True))
            browser = playwright.chromium.launch(
                executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
            )
            pages.append(page := browser.new_page())
            page.goto(url)
            page.wait_for_selector(".camera:not(.lost)")
        stalled = set(psutil.Process().children(recursive=True)) - others
        try:
            for process in stalled:
                process.suspend()
            before, start, used = Client().status(), time.monotonic(), sum(served.cpu_times()[:2])
            time.sleep(seconds)
            after, used = Client().status(), sum(served.cpu_times()[:2]) - used
            live = [page.locator(".camera:not(.lost)").count() for page in pages[:2]]
        finally:
            for process in stalled:
                process.resume()
    return {
        "decided": f"{after.decided - before.decided} of {_offered(after) - _offered(before)}",
        "the other two browsers are live": live == [1, 1],
        "the console's share of one core": round(used / (time.monotonic() - start), 2),
    }


def _own_memory(process: psutil.Process) -> int:
    """Without the libraries' pages, whose eviction would hide a leak."""
    memory = process.memory_info()
    return memory.rss - memory.shared


def _offered(status: Status) -> int:
    return status.received + status.lost


def _unaccounted(status: Status) -> int:
    return status.received - status.decided - status.waiting - sum(status.dropped.values())
