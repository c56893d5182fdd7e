"""A real worker on real sockets. Threads play the cameras from memory, since a camera decodes no file."""

import itertools
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import psutil

from appliance import Client, Decision
from appliance.core.arrays import Image
from appliance.service.capture import play
from appliance.service.pipeline import child_process, listening
from appliance.service.process import in_background
from appliance.simulation.clutter import clutter
from appliance.simulation.texture import to_grey
from appliance.sources.source import Picture, Source
from appliance.wire.events import Event
from appliance.wire.messages import Status
from appliance.wire.sockets import RunDir
from tools.benchmarks.in_process import FPS
from tools.benchmarks.timing import Times


class Feed(NamedTuple):
    images: Sequence[Image]  # which repeat
    fps: float = FPS


@dataclass(frozen=True)
class _Worker:
    run_dir: RunDir
    messages: Iterator[Decision | Event | Status | None]
    process: psutil.Process
    ready_after: float


def through_the_worker(images: Sequence[Image], model: Path) -> None:
    rng, eye = np.random.default_rng(0), Feed(images)
    scenes = [to_grey(clutter(images[0].shape, rng)) for _ in range(30)]
    busy, huge = Feed(scenes), Feed([cv2.resize(scene, (4096, 4096)) for scene in scenes[:3]], 5)
    print(
        f"\n{'At 30 fps':<28}{'decided':>14}{'accepted':>10}{'first at':>10}{'ms: median, p99':>17}", end=""
    )
    print(f"{'one core':>10}{'MB':>6}{'ready, s':>10}")
    for title, watched, others in (
        ("one eye", [eye], []),
        ("six eyes", [eye] * 6, []),
        ("eight eyes", [eye] * 8, []),
        ("beside seven busy scenes", [eye], [busy] * 7),
        ("beside three 4096x4096", [eye], [huge] * 3),
        ("a scene that keeps changing", [busy], []),
    ):
        _stream(title, watched, others, len(images), model)


def round_trips(images: Sequence[Image], model: Path) -> Times:
    """A local client and one over TCP take turns, frame by frame, at the same worker."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        environment = os.environ | dict.fromkeys(("IRISPAD_RUN_DIR", "IRISPAD_STATE_DIR"), str(folder))
        irispad, quietly = [sys.executable, "-m", "appliance"], subprocess.DEVNULL
        pair = [*irispad, "pair", "benchmark", f"--address={address}", f"--out={folder / 'key'}"]
        subprocess.run(pair, env=environment, stdout=quietly, check=True)
        serve = [*irispad, "worker", f"--model={model}", f"--listen={address}"]
        stack.callback(
            stack.enter_context(subprocess.Popen(serve, env=environment, stderr=quietly)).terminate
        )
        Client(folder, patience=60).status()
        clients = {
            "Client.check": stack.enter_context(Client(folder)),
            "Client.check, over TCP with CURVE": stack.enter_context(Client(key=folder / "key")),
        }
        times: Times = {name: [] for name in clients}
        for number, image in enumerate(images):
            for name in list(clients)[:: 1 if number % 2 else -1]:
                start = time.perf_counter()
                if clients[name].check(image, source="left").score is not None:
                    times[name].append(1000 * (time.perf_counter() - start))
        return times


@contextmanager
def running_worker(model: Path) -> Iterator[_Worker]:
    with tempfile.TemporaryDirectory() as folder, listening(run_dir := RunDir.find(folder)) as messages:
        started = time.monotonic()
        with child_process(run_dir, "worker", f"--model={model}") as child:
            next(message for message in messages if message or child.poll() is not None)
            yield _Worker(run_dir, messages, psutil.Process(child.pid), time.monotonic() - started)


def _stream(title: str, watched: list[Feed], others: list[Feed], frames: int, model: Path) -> None:
    """The counts are of the `watched` feeds, which last for `frames`."""
    decisions: list[Decision] = []
    with running_worker(model) as worker, ExitStack() as cameras:
        before = sum(worker.process.cpu_times()[:2])
        for name, feed in enumerate([*others, *watched], start=-len(others)):
            source = partial(source_of, str(name), feed, frames)
            cameras.enter_context(in_background(partial(play, source, worker.run_dir)))
        end = time.monotonic() + frames / FPS + 1
        for message in itertools.takewhile(lambda _: time.monotonic() < end, worker.messages):
            if isinstance(message, Decision) and int(message.source) >= 0:
                decisions.append(message)
        share = (sum(worker.process.cpu_times()[:2]) - before) / (frames / FPS)
        memory = worker.process.memory_info().rss / 1e6
    accepted = [each.sequence for each in decisions if each.accepted]
    median, p99 = np.percentile([each.latency_ms or 0 for each in decisions], [50, 99])
    print(
        f"{title:<28}{f'{len(decisions)} of {len(watched) * frames}':>14}{len(accepted):>10}"
        f"{min(accepted, default='never'):>10}{f'{median:.1f}, {p99:.1f}':>17}{share:>10.0%}{memory:>6.0f}"
        f"{worker.ready_after:>10.2f}"
    )


def source_of(name: str, feed: Feed, frames: int) -> Source:
    images, fps = feed
    shown = itertools.islice(itertools.cycle(images), round(frames * fps / FPS))
    return Source(name, (Picture(image, number, number / fps) for number, image in enumerate(shown)))
