"""The recognition stage's side. It needs numpy, pyzmq and msgspec, and nothing else."""

import itertools
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

import zmq
from msgspec.structs import replace

from appliance.core.arrays import Array, Image
from appliance.errors import IrispadError, WorkerUnavailableError
from appliance.inputs import BoundariesLike, ImageLike, as_boundaries, as_image, check_source
from appliance.wire.decision import Decision, Judged
from appliance.wire.geometry import Boundaries
from appliance.wire.messages import (
    CheckRequest,
    LightRequest,
    ReloadRequest,
    Reply,
    Request,
    Status,
    UnlockRequest,
    decode,
    encode,
)
from appliance.wire.prompt import PROMPTS, PromptCode
from appliance.wire.sockets import (
    ACCEPTED,
    DECISION,
    STATUS,
    RunDir,
    Socket,
    Subscription,
    milliseconds,
    new_socket,
)

_EYES_QUEUED = 8
_DECISIONS_QUEUED = 1000


@dataclass(frozen=True)
class Eye:
    """An accepted eye. Match these pixels, inside these boundaries."""

    image: Image = field(repr=False)  # read-only
    boundaries: Boundaries
    decision: Decision

    @property
    def mask(self) -> Array | None:
        """True for each pixel under a lid or glare. None from a model with the paper's locator."""
        return self.decision.mask.covered(self.image) if self.decision.mask else None


class Client:
    """Iterate over it for accepted eyes. Use each client on one thread.

    `allow_replay` lets through eyes from files and the simulator. An eye older than `max_age` seconds is
    never yielded. After `patience` seconds without a word from the worker, iterating raises
    `WorkerUnavailableError`; a quicker restart goes unnoticed.
    """

    def __init__(
        self,
        run_dir: Path | str | None = None,
        *,
        allow_replay: bool = False,
        max_age: float = 0.25,
        patience: float = 5.0,
    ) -> None:
        self._run_dir = RunDir.find(run_dir)
        self._allow_replay, self._max_age, self._patience = allow_replay, max_age, patience
        self._requests: Socket | None = None
        self._ids = itertools.count()

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._requests:
            self._requests.close()
            self._requests = None

    def __iter__(self) -> Iterator[Eye]:
        """The newest accepted eye of each source, in turn."""
        newest: dict[str, Judged] = {}
        with closing(Subscription(self._run_dir, ACCEPTED, STATUS, capacity=_EYES_QUEUED)) as results:
            while True:
                message = results.receive(0) if newest else self._next(results)
                if message is None:
                    judged = newest.pop(next(iter(newest)))
                    if self._may_act_on(judged.decision) and judged.decision.boundaries:
                        yield Eye(judged.frame.image, judged.decision.boundaries, judged.decision)
                elif message[0] == ACCEPTED:
                    judged = decode(message[1], Judged)
                    newest[judged.decision.source] = judged

    def decisions(self) -> Iterator[Decision]:
        """Every streamed decision, in order. `accepted` is withdrawn where no eye would be yielded."""
        with closing(Subscription(self._run_dir, DECISION, STATUS, capacity=_DECISIONS_QUEUED)) as results:
            while True:
                topic, data = self._next(results)
                if topic == DECISION:
                    decision = decode(data, Decision)
                    if decision.accepted and not self._may_act_on(decision):
                        decision = replace(decision, accepted=False, prompt=PROMPTS[PromptCode.HOLD_STILL])
                    yield decision

    def check(
        self,
        image: ImageLike,
        boundaries: BoundariesLike | None = None,
        source: str | None = None,
        *,
        group: str | None = None,
        timeout: float = 1.0,
    ) -> Decision:
        """Asks about one frame: a grey or colour array, or a file's path.

        With `boundaries` the worker does not search. Frames that name a `source` build up a presentation,
        so only they can be `accepted`. The sources of one `group` share attacks and locks.
        """
        check_source(source, group)
        pixels, given, now = as_image(image), as_boundaries(boundaries), time.monotonic()
        request = CheckRequest.of(
            pixels,
            id=next(self._ids),
            sent_at=now,
            deadline=now + timeout,
            source=source,
            group=group,
            boundaries=given,
        )
        reply = self._reply_to(request, timeout)
        if reply.decision is None:
            raise IrispadError(f"the worker refused the request: {reply.error}")
        return reply.decision

    def status(self) -> Status:
        """The worker's next heartbeat: its model, its counts, and each camera's health."""
        with closing(Subscription(self._run_dir, STATUS, capacity=1)) as results:
            return decode(self._next(results)[1], Status)

    def reload(self, model_dir: Path | None = None, *, timeout: float = 120.0) -> str:
        """Has the worker take up a model, or read its own again. Returns the id of the one now judging."""
        self.status()  # an absent worker shows sooner than a slow load would end
        folder = str(model_dir.absolute()) if model_dir else None
        request = ReloadRequest(id=next(self._ids), deadline=time.monotonic() + timeout, model_dir=folder)
        reply = self._reply_to(request, timeout)
        if reply.model is None:
            raise IrispadError(f"the worker keeps its model: {reply.error}")
        return reply.model

    def unlock(self, group: str | None = None, *, timeout: float = 5.0) -> list[str]:
        """Lifts the lock on a group or a lone source, or on all. Returns the names that were locked."""
        check_source(group)
        request = UnlockRequest(id=next(self._ids), deadline=time.monotonic() + timeout, group=group)
        reply = self._reply_to(request, timeout)
        if reply.unlocked is None:
            raise IrispadError(f"the worker lifted no lock: {reply.error}")
        return reply.unlocked

    def try_light(self, *, timeout: float = 5.0) -> None:
        """Asks for one pulse of the light at each door that has nobody in view."""
        reply = self._reply_to(LightRequest(id=next(self._ids), deadline=time.monotonic() + timeout), timeout)
        if reply.error:
            raise IrispadError(f"the worker did not try the light: {reply.error}")

    def _reply_to(self, request: Request, timeout: float) -> Reply:
        reply = None
        try:
            reply = self._ask(request)
        finally:
            if reply is None:
                self.close()  # a late answer must find nobody
        if reply is None:
            raise self._silence(timeout)
        return reply if reply.id == request.id else Reply(id=None, error=reply.error)

    def _ask(self, request: Request) -> Reply | None:
        if self._requests is None:
            self._requests = new_socket(zmq.DEALER, capacity=1)
            self._requests.immediate = 1  # nothing queues up for a worker that is away
            self._requests.connect(self._run_dir.address("requests"))
        try:
            self._requests.sndtimeo = milliseconds(request.deadline - time.monotonic())
            self._requests.send(encode(request))
            self._requests.rcvtimeo = milliseconds(request.deadline - time.monotonic())
            data = self._requests.recv()
        except zmq.Again:
            return None
        return decode(data, Reply) if time.monotonic() <= request.deadline else None

    def _may_act_on(self, decision: Decision) -> bool:
        fresh = decision.sent_at is not None and 0 <= time.monotonic() - decision.sent_at <= self._max_age
        return decision.accepted and fresh and (decision.live or self._allow_replay)

    def _next(self, results: Subscription) -> tuple[bytes, bytes]:
        if message := results.receive(self._patience):
            return message
        raise self._silence(self._patience)

    def _silence(self, seconds: float) -> WorkerUnavailableError:
        return WorkerUnavailableError(
            f"no answer from the worker at {self._run_dir.path} in {seconds:g} s",
            "Check that `irispad worker` is running",
        )
