"""A real worker process, and the other ends of its sockets."""

import json
import subprocess
import time
from contextlib import closing, contextmanager
from threading import Event, Thread

import numpy as np
import zmq

from appliance.simulation.prints import render_print
from appliance.wire.decision import Decision
from appliance.wire.messages import Status, decode, encode
from appliance.wire.sockets import DECISION, STATUS, Subscription, new_socket
from tests.support import eye, frame, running

LIVE = eye().image
PRINT = render_print(eye(), np.random.default_rng(0)).image
EMPTY = np.full((480, 640), 60, np.uint8)
PATIENCE = 20  # seconds; reached only where a test fails


class Rig:
    def __init__(self, process, results, frames):
        self.process, self.results, self.frames = process, results, frames

    def next(self, topic, kind):
        deadline = time.monotonic() + PATIENCE
        while message := self.results.receive(deadline - time.monotonic()):
            if message[0] == topic:
                return decode(message[1], kind)
            assert time.monotonic() < deadline, f"no {topic} came"
        raise AssertionError("the worker is silent")

    def decide(self, sent):
        self.frames.send(encode(sent))
        return self.next(DECISION, Decision)

    def log(self):
        """Stops the worker."""
        self.process.terminate()
        return [json.loads(line) for line in self.process.stderr]

    def status(self):
        """One that was sent from now on, with nothing waiting."""
        now = time.monotonic() + 0.05
        while (status := self.next(STATUS, Status)).sent_at < now or status.waiting:
            pass
        return status


@contextmanager
def worker(run_dir, model_dir, *arguments):
    with (
        running(
            "worker", *(("--model", model_dir) if model_dir else ()), *arguments, stderr=subprocess.PIPE
        ) as process,
        closing(Subscription(run_dir, DECISION, STATUS, capacity=10_000)) as results,
        new_socket(zmq.XPUB, 10_000) as frames,
    ):
        frames.connect(run_dir.address("frames"))
        assert frames.poll(1000 * PATIENCE), "the worker never subscribed"
        rig = Rig(process, results, frames)
        rig.status()
        yield rig


@contextmanager
def repeating(action):
    """Calls `action` with 0, 1, 2... on a thread, for a minute at most."""
    stop, deadline = Event(), time.monotonic() + 60

    def loop():
        count = 0
        while not stop.is_set() and time.monotonic() < deadline:
            action(count)
            count += 1

    thread = Thread(target=loop)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


@contextmanager
def camera(run_dir, image=LIVE, **fields):
    """Shows one view at 30 frames a second."""
    with new_socket(zmq.PUB, 4) as socket:
        socket.connect(run_dir.address("frames"))

        def send(sequence):
            socket.send(encode(frame(image, sequence, **fields)))
            time.sleep(1 / 30)

        with repeating(send):
            yield
