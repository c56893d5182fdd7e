"""What `record`, `watch` and the console cost, beside a worker with one camera or six."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import cv2
import psutil
import zstandard

from appliance.core.arrays import Image
from appliance.service.capture import play
from appliance.service.process import Stop, in_background
from appliance.sources.recordings import read_recording
from appliance.wire.sockets import RunDir
from tools.benchmarks.in_process import FPS
from tools.benchmarks.service import Feed, running_worker, source_of
from tools.benchmarks.timing import milliseconds, show

_SECONDS = 3
_PAGE_ASKS_EVERY = 0.08  # seconds, as in the page's main.js
_FOR_EVER = 10**9  # frames


def listeners(images: Sequence[Image], model: Path) -> None:
    times = {
        "compressing a frame": [milliseconds(zstandard.compress, image.tobytes()) for image in images[::5]],
        "a frame as JPEG": [milliseconds(cv2.imencode, ".jpg", image) for image in images[::5]],
    }
    print(f"\n{'Listening at 30 fps':<28}{'one core':>10}{'MB':>6}")
    for cameras in (1, 6):
        with running_worker(model) as worker, ExitStack() as stack:
            for name in range(cameras):
                source = partial(source_of, str(name), Feed(images), _FOR_EVER)
                stack.enter_context(in_background(partial(play, source, worker.run_dir)))
            for trial in (_record, _watch, _console):
                (share, memory), finding = trial(worker.run_dir)
                title = f"{trial.__name__.lstrip('_')}, {cameras} camera" + "s" * (cameras > 1)
                print(f"{title:<28}{share:>10.0%}{memory:>6.0f}  {finding}".rstrip())
                times[f"{title}, a frame"] = [1000 * share / (cameras * FPS)]
    show("Listening, in CPU time", times)


_Usage = tuple[float, float]  # its share of one core, and its megabytes


def _record(run_dir: RunDir) -> tuple[_Usage, str]:
    path = run_dir.path / "benchmark.mcap"
    with _command(run_dir, "record", path) as process:
        while not path.exists() and process.poll() is None:
            time.sleep(0.01)
        usage = _usage(process)
    kept: dict[str, list[int]] = {}
    for judged in read_recording(path):
        kept.setdefault(judged.frame.source, []).append(judged.frame.sequence)
    sent = sum(numbers[-1] - numbers[0] + 1 for numbers in kept.values())
    return usage, f"{sum(map(len, kept.values()))} of {sent} frames kept"


def _watch(run_dir: RunDir) -> tuple[_Usage, str]:
    with _command(run_dir, "watch", "--json") as process:
        process.stdout.readline()
        with in_background(lambda stop: all(not stop.asked for _ in process.stdout)):
            return _usage(process), ""


def _console(run_dir: RunDir) -> tuple[_Usage, str]:
    """It is asked for its state as the page asks."""
    with _command(run_dir, "console", "--port=0") as process:
        url, sizes = urlsplit(process.stdout.readline().decode().strip()), []
        connection = HTTPConnection(url.netloc)

        def ask(stop: Stop) -> None:
            while not stop.asked:
                due = time.monotonic() + _PAGE_ASKS_EVERY
                connection.request("GET", f"{url.path}state")
                sizes.append(len(connection.getresponse().read()))
                stop.wait(due - time.monotonic())

        with closing(connection), in_background(ask):
            usage = _usage(process)
    return usage, f"{len(sizes) / _SECONDS:.0f} views a second, of {sizes[-1] / 1000:.0f} kB"


@contextmanager
def _command(run_dir: RunDir, *arguments: object) -> Iterator[psutil.Popen]:
    folders = dict.fromkeys(("IRISPAD_RUN_DIR", "IRISPAD_STATE_DIR", "XDG_STATE_HOME"), str(run_dir.path))
    with psutil.Popen(
        [sys.executable, "-m", "appliance", *map(str, arguments)],
        env=os.environ | folders,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    ) as process:
        try:
            yield process
        finally:
            process.terminate()


def _usage(process: psutil.Popen) -> _Usage:
    before = sum(process.cpu_times()[:2])
    time.sleep(_SECONDS)
    return (sum(process.cpu_times()[:2]) - before) / _SECONDS, process.memory_info().rss / 1e6
