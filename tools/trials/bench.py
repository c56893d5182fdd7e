"""A private worker and its capture processes, with simulated eyes and attacks to feed them."""

import itertools
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np
import psutil
import zmq

from appliance.core.arrays import Image
from appliance.service.process import Stop, in_background
from appliance.simulation import clips
from appliance.simulation.attacks import RENDERERS
from appliance.wire.decision import Decision
from appliance.wire.frame import Frame
from appliance.wire.messages import decode, encode
from appliance.wire.sockets import DECISION, RunDir, Subscription, new_socket

PATIENCE = 30.0  # seconds


@dataclass
class Bench:
    folder: Path
    model: Path
    eyes: list[Image]
    prints: list[Image] = field(default_factory=list)
    processes: dict[str, psutil.Popen] = field(default_factory=dict)

    def start(self, name: str) -> None:
        """The worker, or a capture of the clip of that name."""
        arguments = (
            ["worker", f"--model={self.model}"]
            if name == "worker"
            else ["capture", "--loop", str(self.folder / f"{name}.avi")]
        )
        self.processes[name] = psutil.Popen(
            [sys.executable, "-m", "appliance", *arguments], stderr=subprocess.DEVNULL
        )

    def kill(self, name: str) -> None:
        process = self.processes.pop(name)
        process.kill()
        process.wait()

    def feeding(self, source: str, fps: float, age: float = 0) -> AbstractContextManager[None]:
        """Live eyes, each sent `age` seconds late. New noise keeps each from being refused as a repeat."""
        pixels = self.eyes[0].size
        noise = np.random.default_rng(0).integers(0, 2, 2 * pixels, np.uint8)

        def feed(stop: Stop) -> None:
            with new_socket(zmq.PUB, 8) as socket:
                socket.connect(RunDir.find().address("frames"))
                start = time.monotonic()
                for sequence, eye in enumerate(itertools.cycle(self.eyes)):
                    image = cv2.add(eye, noise[sequence % pixels :][:pixels].reshape(eye.shape))
                    stop.wait(start + sequence / fps - time.monotonic())
                    if stop.asked:
                        return
                    now = time.monotonic()
                    times = {"stream_time": now - start, "sent_at": now - age}
                    socket.send(
                        encode(
                            Frame.of(image, source=source, run="fed", sequence=sequence, live=True, **times)
                        )
                    )

        return in_background(feed)


@contextmanager
def bench(model: Path) -> Iterator[Bench]:
    script = list(itertools.islice(clips.door(seed=0), sum(frames for _, frames in clips.SCRIPT)))
    eyes = [image for n, image in enumerate(script[:64]) if clips.truth_at(n) == clips.LIVE]
    attacks = [image for n, image in enumerate(script) if clips.truth_at(n) in RENDERERS]
    with tempfile.TemporaryDirectory() as scratch:
        for name, images in {"eye": eyes, "attack": attacks, "door": script}.items():
            codec = cv2.VideoWriter.fourcc(*"Y800")
            writer = cv2.VideoWriter(f"{scratch}/{name}.avi", codec, clips.FPS, images[0].shape[::-1], False)
            for image in images:
                writer.write(image)
            writer.release()
        made = Bench(Path(scratch), model, eyes, attacks[:20])
        try:
            yield made
        finally:
            for name in list(made.processes):
                made.kill(name)


def decisions(seconds: float) -> Iterator[Decision]:
    """As the worker publishes them, with none of the client's own checks."""
    end = time.monotonic() + seconds
    with closing(Subscription(RunDir.find(), DECISION, capacity=10_000)) as results:
        while message := time.monotonic() < end and results.receive(end - time.monotonic()):
            yield decode(message[1], Decision)
