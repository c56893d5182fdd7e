"""The worker: one Judge behind three sockets."""

import fcntl
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from threading import Event

import structlog
import zmq
from msgspec import Struct

from appliance.decision.judge import Judge
from appliance.errors import IrispadError
from appliance.service.inbox import Inbox, Roster
from appliance.sources.source import text_of
from appliance.wire.decision import Decision, Judged, Reason
from appliance.wire.frame import Frame
from appliance.wire.limits import MAX_SOURCES
from appliance.wire.messages import CheckRequest, Reply, Status, decode, encode
from appliance.wire.sockets import ACCEPTED, DECISION, JUDGED, STATUS, Endpoint, RunDir, Socket, new_socket

log = structlog.get_logger()

_FRAMES_QUEUED = 8
_RESULTS_QUEUED = 32
_REQUESTS_QUEUED = 2
_DRAINED_AT_ONCE = 256  # so that a flood cannot keep the worker from judging
_STATUS_EVERY = 0.2
_COMPLAIN_EVERY = 5.0
_FAREWELL_MS = 200  # for the last `undecided` to get out


def serve(judge: Judge, run_dir: RunDir, stop: Event, max_age: float) -> None:
    """Runs until `stop`, or until the GPU fails. A frame that waited over `max_age` seconds is `stale`."""
    with ExitStack() as stack:
        # A second bind would silently take the sockets over.
        lock = stack.enter_context((run_dir.path / "worker.lock").open("w"))
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise IrispadError(
                f"another worker is running at {run_dir.path}", "Stop it, or set IRISPAD_RUN_DIR"
            ) from error

        context = stack.enter_context(zmq.Context())  # closing it waits for lingering messages

        def bound(kind: int, endpoint: Endpoint, capacity: int) -> Socket:
            socket = stack.enter_context(new_socket(kind, capacity, context))
            socket.bind(run_dir.address(endpoint))
            return socket

        results = bound(zmq.PUB, "results", _RESULTS_QUEUED)
        requests = bound(zmq.ROUTER, "requests", _REQUESTS_QUEUED)
        frames = bound(zmq.SUB, "frames", _FRAMES_QUEUED)
        frames.subscribe(b"")
        log.info(
            "ready",
            model=judge.model.id,
            runtime=judge.runtime,
            because=judge.why_runtime,
            sockets=str(run_dir.path),
        )
        if judge.model.fitted_on is None:
            log.info("no eye will pass", fix=Reason.NOT_COMMISSIONED.advice)
        _Worker(judge, frames, results, requests, max_age).run(stop, run_dir)
        if judge.failure:
            results.linger = requests.linger = _FAREWELL_MS
            raise judge.failure


class _Worker:
    def __init__(
        self, judge: Judge, frames: Socket, results: Socket, requests: Socket, max_age: float
    ) -> None:
        self._judge, self._max_age = judge, max_age
        self._frames, self._results, self._requests = frames, results, requests
        self._inbox = Inbox(judge.forget)
        self._askers = Roster(partial(judge.forget, requested=True))
        self._decided = 0
        self._complained: dict[str, float] = {}

    def run(self, stop: Event, run_dir: RunDir) -> None:
        poller = zmq.Poller()
        poller.register(self._frames, zmq.POLLIN)
        poller.register(self._requests, zmq.POLLIN)
        next_status = 0.0
        while not (stop.is_set() or self._judge.failure):
            poller.poll(0 if self._inbox else int(1000 * _STATUS_EVERY / 2))
            # One turn: a frame from each source that has one, then one request.
            self._drain()
            for _ in range(len(self._inbox)):
                self._decide(self._inbox.take())
                self._drain()
            if self._requests.poll(0):
                peer, *parts = self._requests.recv_multipart()
                delimiter = [b""] if len(parts) > 1 else []  # a REQ socket sends one, and expects it back
                self._requests.send_multipart([peer, *delimiter, encode(self._answer(parts[-1]))])
            if time.monotonic() >= next_status:
                next_status = time.monotonic() + _STATUS_EVERY
                self._publish(STATUS, self._status())
                if not (run_dir.path / "frames").exists():  # a logout empties the user's runtime folder
                    raise IrispadError(
                        f"the sockets in {run_dir.path} were deleted", "Start the worker again"
                    )
        log.info("stopped", decided=self._decided, dropped=dict(self._inbox.dropped), lost=self._inbox.lost)

    def _drain(self) -> None:
        for _ in range(_DRAINED_AT_ONCE):
            if not self._frames.poll(0):
                return
            try:
                frame = decode(self._frames.recv(), Frame)
            except IrispadError as error:
                self._complain(self._inbox.refuse("malformed"), detail=str(error))
                continue
            if cause := self._inbox.put(frame, time.monotonic()):
                self._complain(cause, source=frame.source)

    def _decide(self, frame: Frame) -> None:
        fresh = 0 <= time.monotonic() - frame.sent_at <= self._max_age
        decision = self._noted(self._judge.judge(frame) if fresh else self._judge.refuse(frame, Reason.STALE))
        self._decided += 1
        judged = Judged(decision, frame)
        if decision.accepted:
            self._publish(ACCEPTED, judged)
        self._publish(DECISION, decision)
        self._publish(JUDGED, judged)

    def _answer(self, data: bytes) -> Reply:
        try:
            request = decode(data, CheckRequest)
        except IrispadError as error:
            self._complain("malformed", detail=str(error))
            return Reply(id=None, error=str(error))
        now = time.monotonic()
        frame = Frame.of(
            request.image,
            source=request.source or "request",
            run="request",
            sequence=request.id,
            live=request.source is not None,  # it may open a door, so its size must be one that was fitted
            stream_time=request.sent_at,
            sent_at=request.sent_at,
        )
        if not request.sent_at <= now <= request.deadline:
            decision = self._judge.refuse(frame, Reason.STALE, requested=True)
        elif request.source is None:
            decision = self._judge.judge_alone(frame, request.boundaries)
        elif self._askers.admit(request.source, now):
            decision = self._judge.judge(frame, request.boundaries, requested=True)
        else:
            return Reply(id=request.id, error=f"requests may name at most {MAX_SOURCES} sources")
        return Reply(id=request.id, decision=self._noted(decision))

    def _noted(self, decision: Decision) -> Decision:
        if decision.reason is Reason.ERROR:
            self._complain("cannot judge", source=decision.source, detail=decision.detail)
        return decision

    def _status(self) -> Status:
        return Status(
            model=self._judge.model.id,
            model_dir=text_of((self._judge.model.folder or Path()).absolute()),
            runtime=self._judge.runtime,
            sent_at=time.monotonic(),
            received=self._inbox.received,
            decided=self._decided,
            waiting=len(self._inbox),
            dropped=dict(self._inbox.dropped),
            lost=min(self._inbox.lost, 2**53),
        )

    def _publish(self, topic: bytes, message: Struct) -> None:
        self._results.send_multipart([topic, encode(message)])

    def _complain(self, event: str, **details: object) -> None:
        """Now and then, so that a bad sender cannot fill the log. The status counts every one."""
        if time.monotonic() >= self._complained.get(event, 0):
            self._complained[event] = time.monotonic() + _COMPLAIN_EVERY
            log.warning(event, **details)
