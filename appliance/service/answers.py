"""Answers the worker's requests: to check a frame, lift a lock, try the light or change the model."""

import math
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import structlog
from msgspec.structs import replace

from appliance.core.files import text_of
from appliance.core.limits import MAX_NAME, MAX_SOURCES
from appliance.detector import Detector
from appliance.errors import IrispadError
from appliance.model.folder import load_model
from appliance.service.health import Health, unfitted
from appliance.service.inbox import Roster
from appliance.service.outages import Outages
from appliance.service.pairings import Stage
from appliance.service.reporter import Reporter
from appliance.service.systemd import Watchdog
from appliance.wire.decision import Decision, Judged
from appliance.wire.frame import REQUEST_RUN, Frame
from appliance.wire.messages import (
    CheckRequest,
    LightRequest,
    ReloadRequest,
    Reply,
    Request,
    UnlockRequest,
    decode,
    kind_of,
)

log = structlog.get_logger()

_LONGEST_RELOAD = 120.0
_REQUESTS: dict[str | None, type[Request]] = {
    "reload": ReloadRequest,
    "unlock": UnlockRequest,
    "light": LightRequest,
}


class Answers:
    """Replies to requests. `announce` is called for each checked frame, before the reply is sent."""

    def __init__(
        self,
        detector: Detector,
        health: Health,
        reporter: Reporter,
        watchdog: Watchdog,
        starts_with: Callable[[], Path],
        announce: Callable[[Judged], None],
    ) -> None:
        self._detector, self._health, self._reporter = detector, health, reporter
        self._watchdog, self._starts_with, self._announce = watchdog, starts_with, announce
        self._askers: dict[str | None, Roster] = defaultdict(lambda: Roster(self._forget_asker))  # by stage
        self._outages = Outages(detector.door, time.monotonic())
        self._asked_at: dict[str, float] = {}
        self.checks = 0

    def reply_to(self, data: bytes) -> Reply:
        try:
            request = decode(data, _REQUESTS.get(kind_of(data), CheckRequest))
        except IrispadError as error:
            self._reporter.complain("malformed", detail=str(error))
            return Reply(id=None, error=str(error))
        if isinstance(request, CheckRequest):
            return self._check(request, self._askers[None])
        if not time.monotonic() <= request.deadline:
            return Reply(id=request.id, error="the request came too late")
        if isinstance(request, LightRequest):
            self._detector.door.try_light(time.monotonic())
            return Reply(id=request.id)
        return self._unlock(request) if isinstance(request, UnlockRequest) else self._reload(request)

    def reply_to_stage(self, stage: Stage, request: CheckRequest, max_age: float) -> Reply:
        """A frame that could be accepted is `stale` after `max_age` seconds, whatever its deadline."""
        source, group = (name and stage.prefix + name for name in (request.source, request.group))
        if max(len(source or ""), len(group or "")) > MAX_NAME:
            most = MAX_NAME - len(stage.prefix)
            return Reply(id=request.id, error=f"this stage's names may have at most {most} characters")
        deadline = min(request.deadline, request.sent_at + max_age if source else math.inf)
        empty_view = self._detector.model.presentation.empty_view
        self._outages.before_request(stage, request.paused, empty_view, time.monotonic())
        own = replace(request, source=source, group=group, deadline=deadline)
        reply = self._check(own, self._askers[stage.name])
        self._outages.after_request(stage, now := time.monotonic())
        if reply.decision and request.source:
            reply = replace(
                reply, decision=replace(reply.decision, source=request.source, group=request.group)
            )
        return replace(reply, sent_at=now)

    def _check(self, request: CheckRequest, askers: Roster) -> Reply:
        try:
            return Reply(id=request.id, decision=self._decide(request, askers))
        except IrispadError as error:  # there are too many sources or groups
            return Reply(id=request.id, error=str(error))

    def _decide(self, request: CheckRequest, askers: Roster) -> Decision:
        now, source = time.monotonic(), request.source
        frame = Frame.of(
            request.image,
            source=source or "request",
            group=request.group if source else None,
            requested=True,
            run=REQUEST_RUN,
            sequence=request.id,
            live=source is not None,  # it may open a door, so its size must be one that was fitted
            stream_time=request.sent_at,
            sent_at=request.sent_at,
        )
        if source is not None and not askers.admit(source, now):
            raise IrispadError(f"requests may name at most {MAX_SOURCES} sources")
        if not self._asked_at.get(source or "", 0) <= request.sent_at <= now <= request.deadline:
            decision = self._detector.judge(frame, stale=True)
        elif source is None:
            decision = self._detector.judge_alone(frame, request.boundaries)
        else:
            self._asked_at[source] = request.sent_at
            self._health.saw(frame, now, requested=True)
            decision = self._detector.judge(frame, request.boundaries)
        self.checks += 1
        self._announce(Judged(decision, frame))
        return decision

    def _unlock(self, request: UnlockRequest) -> Reply:
        if lifted := self._detector.unlock(request.group):
            log.info("unlocked by an operator", asked=request.group, groups=lifted)
        return Reply(id=request.id, unlocked=lifted)

    def _reload(self, request: ReloadRequest) -> Reply:
        sources = self._health.statuses(time.monotonic())
        try:
            with self._watchdog.extended(_LONGEST_RELOAD):
                model = load_model(Path(request.model_dir or self._starts_with()))
                if (model.fitted_on or self._detector.model.fitted_on) and (why := unfitted(model, sources)):
                    raise IrispadError(why, "Commission on the running cameras")
                self._detector.swap(model)
        except Exception as error:  # whatever is wrong with the new model, the old one goes on
            log.warning("reload refused", model=self._detector.model.id, detail=text_of(str(error)))
            return Reply(id=request.id, error=text_of(str(error)))
        self._reporter.judging("reloaded", self._detector)
        return Reply(id=request.id, model=model.id)

    def _forget_asker(self, source: str) -> None:
        self._health.forget(source, requested=True)
        self._asked_at.pop(source, None)
