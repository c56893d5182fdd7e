"""A private worker and capture process, for `run` and `demo`. No door can reach their sockets."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import partial

from appliance.errors import IrispadError
from appliance.service.process import SUPERVISED
from appliance.wire.decision import Decision
from appliance.wire.events import Event
from appliance.wire.messages import Status, decode, decode_event
from appliance.wire.sockets import DECISION, EVENT, REQUEST_DECISION, STATUS, RunDir, Subscription

_RESULTS_QUEUED = 10_000
_GRACE = 3.0
# Unlike `-m`, this imports nothing from the user's current folder.
_ENTRY = "import sys; sys.path[:] = filter(None, sys.path); from appliance.__main__ import main; main()"


class ChildFailedError(IrispadError):
    """A child process failed. It has already printed the cause on the stderr that it shares with us."""


@contextmanager
def listening(run_dir: RunDir) -> Iterator[Iterator[Decision | Event | Status | None]]:
    """Gives an iterator over the worker's messages without pixels. It yields None after 0.2 s of silence."""

    def messages() -> Iterator[Decision | Event | Status | None]:
        while True:
            match results.receive(0.2):
                case (topic, data) if topic == EVENT:
                    yield decode_event(data)
                case (topic, data):
                    yield decode(data, Status) if topic == STATUS else decode(data, Decision)
                case None:
                    yield None

    with closing(
        Subscription(run_dir, DECISION, EVENT, REQUEST_DECISION, STATUS, capacity=_RESULTS_QUEUED)
    ) as results:
        yield messages()


def run_pipeline(
    capture_arguments: Sequence[str], worker_arguments: Sequence[str]
) -> Generator[Decision | Event | Status, None, None]:
    """Ends after the source's last frame. Closing it stops both processes."""
    with ExitStack() as stack:
        run_dir = RunDir.find(stack.enter_context(tempfile.TemporaryDirectory(prefix="irispad-")))
        messages = stack.enter_context(listening(run_dir))
        worker = stack.enter_context(child_process(run_dir, "worker", *worker_arguments))
        capture = ended_at = None
        for message in messages:
            if worker.poll() is not None:
                raise _failure("worker", worker.returncode)
            if message is None:
                continue
            yield message
            # Start the capture only now, so that we cannot miss the first decision.
            capture = capture or stack.enter_context(child_process(run_dir, "capture", *capture_arguments))
            if ended_at is None and capture.poll() is not None:
                ended_at = time.monotonic()
            if (
                ended_at
                and isinstance(message, Status)
                and message.sent_at > ended_at
                and not message.waiting
            ):
                worker.terminate()  # which ends the last presentations
                worker.wait(_GRACE)
                yield from iter(partial(next, messages), None)
                if capture.returncode:
                    raise _failure("capture", capture.returncode)
                return


def _failure(name: str, code: int) -> IrispadError:
    return (
        ChildFailedError(name) if code == 2 else IrispadError(f"the {name} process ended with status {code}")
    )


@contextmanager
def child_process(run_dir: RunDir, *arguments: str) -> Iterator["subprocess.Popen[bytes]"]:
    with subprocess.Popen(
        [sys.executable, "-c", _ENTRY, *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        env={**os.environ, "IRISPAD_RUN_DIR": str(run_dir.path), SUPERVISED: "1"},
        start_new_session=True,  # Ctrl-C reaches us alone, and we stop them in order
    ) as child:
        try:
            yield child
        finally:
            try:
                child.terminate()
                child.wait(_GRACE)
            except subprocess.TimeoutExpired:
                pass
            finally:
                child.kill()
