"""What a recognition stage asks of the worker, and the checks that are made before it may act."""

import itertools
import math
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from appliance.client.doors import DoorChoice
from appliance.client.link import Feed, Link, Result
from appliance.client.local import LocalLink
from appliance.client.remote import RemoteLink
from appliance.core.arrays import Array, Image
from appliance.errors import IrispadError
from appliance.inputs import BoundariesLike, ImageLike, as_boundaries, as_image, check_source
from appliance.wire.decision import LIGHT_OBEYED_FOR, Decision, Judged, Reason, Verdict
from appliance.wire.geometry import Boundaries
from appliance.wire.messages import (
    CheckRequest,
    LightRequest,
    ReloadRequest,
    Reply,
    Request,
    Status,
    UnlockRequest,
)
from appliance.wire.network import KeyFile
from appliance.wire.prompt import PROMPTS, PromptCode
from appliance.wire.sockets import ACCEPTED, DECISION, STATUS, RunDir

_RECONNECT_AFTER = 1.0  # seconds of silence from another machine; the worker sends 5 statuses a second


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

    `key` is a file from `irispad pair`, for a worker on another machine. `source` and `group` choose the door
    whose eyes and decisions it gets. Without them a second door is an error, unless it is for `any_door`.

    `allow_replay` lets through eyes from files and the simulator. An eye older than `max_age` seconds is
    never yielded. After `patience` seconds without a word from the worker, iterating raises
    `WorkerUnavailableError`; a quicker restart goes unnoticed.
    """

    def __init__(
        self,
        run_dir: Path | str | None = None,
        *,
        key: Path | str | None = None,
        source: str | None = None,
        group: str | None = None,
        any_door: bool = False,
        allow_replay: bool = False,
        max_age: float = 0.25,
        patience: float = 5.0,
    ) -> None:
        self._door = DoorChoice(source, group, any_door, allow_replay)
        self._allow_replay, self._max_age, self._patience = allow_replay, max_age, patience
        self._is_remote, self._ids = key is not None, itertools.count()
        self._link: Link
        if key is None:
            self._link = LocalLink(RunDir.find(run_dir))
        elif run_dir is None:
            reconnect_after = max(_RECONNECT_AFTER, min(max_age, patience / 2))
            self._link = RemoteLink(KeyFile.read(key), source, group, reconnect_after)
        else:
            raise IrispadError("`run_dir` and `key` lead to different workers", "Give one of them")

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._link.close()

    def __iter__(self) -> Iterator[Eye]:
        """The newest accepted eye of each of the door's sources, in turn."""
        with closing(self._link.feed(ACCEPTED)) as feed:
            while True:
                if isinstance(judged := self._next(feed, self._patience), Judged):
                    decision = self._checked(judged.decision)
                    if self._door.admits(decision) and decision.accepted and decision.boundaries:
                        yield Eye(judged.frame.image, decision.boundaries, decision)

    def decisions(self) -> Iterator[Decision]:
        """Every streamed decision of the door, in order.

        `accepted` and `light` are withdrawn from one that is too old, or an unwanted replay. If no decision
        follows one that has the light on, a `stale` copy of it switches the light off.
        """
        lit: dict[str, Decision] = {}  # by door
        with closing(self._link.feed(DECISION)) as feed:
            try:
                while True:
                    left, door = min(((_light_left(lit[each]), each) for each in lit), default=(math.inf, ""))
                    decision = self._next(feed, min(left, self._patience))
                    if isinstance(decision, Decision) and self._door.admits(decision):
                        lit[decision.door] = decision = self._checked(decision)
                        if not decision.light:
                            del lit[decision.door]
                        yield decision
                    elif door and _light_left(lit[door]) <= 0:
                        yield _dark(lit.pop(door))
            except IrispadError:
                yield from map(_dark, lit.values())
                raise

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
        return self._checked(reply.decision) if self._is_remote else reply.decision

    def status(self) -> Status:
        """The worker's next heartbeat: its model, its counts, and each camera's health."""
        with closing(self._link.feed(STATUS)) as feed:
            if isinstance(status := feed.receive(self._patience), Status):
                return status
        raise self._link.silence(self._patience)

    def reload(self, model_dir: Path | None = None, *, timeout: float = 120.0) -> str:
        """Makes the worker load a model, or reload its own. Returns the id of the model now in use."""
        self.status()  # finds an absent worker without waiting for the long timeout of a load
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
            reply = self._link.ask(request)
        finally:
            if reply is None:
                self.close()  # so that a late answer cannot be taken for the next request's
        if reply is None:
            raise self._link.silence(timeout)
        return reply if reply.id == request.id else Reply(id=None, error=reply.error)

    def _next(self, feed: Feed, timeout: float) -> Result | None:
        if isinstance(result := feed.receive(timeout), Status):
            self._door.hear(result)
        elif result is None and timeout >= self._patience:
            raise self._link.silence(self._patience)
        return result

    def _may_act_on(self, decision: Decision) -> bool:
        fresh = decision.sent_at is not None and 0 <= time.monotonic() - decision.sent_at <= self._max_age
        return fresh and (decision.live or self._allow_replay)

    def _checked(self, decision: Decision) -> Decision:
        may_act = self._may_act_on(decision)
        if decision.accepted and not may_act:
            decision = replace(decision, accepted=False, prompt=PROMPTS[PromptCode.HOLD_STILL])
        if decision.light and not (may_act and _light_left(decision) > 0):
            decision = replace(decision, light=False)
        return decision


def _light_left(decision: Decision) -> float:
    return (decision.sent_at or 0.0) + LIGHT_OBEYED_FOR - time.monotonic()


def _dark(lit: Decision) -> Decision:
    return replace(
        lit,
        light=False,
        accepted=False,
        verdict=Verdict.UNDECIDED,
        reason=Reason.STALE,
        score=None,
        prompt=lit.prompt or PROMPTS[PromptCode.HOLD_STILL],
    )
