"""The worker: one Detector behind three local sockets and, if it is asked for, the network."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Final

import zmq

from appliance.core.files import text_of
from appliance.detector import Detector
from appliance.errors import IrispadError
from appliance.service.answers import Answers
from appliance.service.health import Health
from appliance.service.inbox import Inbox
from appliance.service.pairings import Stage
from appliance.service.ports import Ports
from appliance.service.process import Stop
from appliance.service.reporter import Reporter
from appliance.service.results import Results
from appliance.service.scheduler import Scheduler
from appliance.service.stages import Stages
from appliance.service.state_store import StateStore
from appliance.service.systemd import Watchdog
from appliance.wire.decision import Decision, Judged
from appliance.wire.events import Event
from appliance.wire.frame import Frame
from appliance.wire.messages import (
    FaultReport,
    Status,
    decode,
    encode,
    kind_of,
)
from appliance.wire.sockets import EVENT, STATUS

_REQUESTS: Final = None  # in the scheduler, local requests are one source, and so is each remote stage
_DRAINED_AT_ONCE = 256  # so that a flood cannot keep the worker from judging
_STATUS_EVERY = 0.2
_QUEUES_OVERFLOW_AFTER = 0.2  # seconds of being busy
_NEXT_FRAME_WITHIN = 0.05


class Worker:
    """A frame that waited over `max_age` seconds is `stale`. `starts_with` says what a restart would load."""

    def __init__(
        self,
        detector: Detector,
        ports: Ports,
        reporter: Reporter,
        store: StateStore,
        starts_with: Callable[[], Path],
        max_age: float,
        stages: Stages | None = None,
    ) -> None:
        self._detector, self._ports, self._reporter = detector, ports, reporter
        self._starts_with, self._max_age = starts_with, max_age
        self._store, self._health, self._watchdog = store, Health(), Watchdog()
        self._stages, self._results = stages, Results(ports.results, stages)
        self._inbox = Inbox(self._health.forget)
        self._answers = Answers(
            detector, self._health, reporter, self._watchdog, starts_with, partial(self._announce, asked=True)
        )
        self._scheduler: Scheduler[str | Stage | None] = Scheduler()
        self._events: list[Event] = []
        detector.on_event = self._events.append
        self._decided = 0
        self._drained_at = self._listened_at = time.monotonic()

    def run(self, stop: Stop) -> None:
        """Until `stop`, or until the GPU fails."""
        poller = zmq.Poller()
        remote = self._stages.network.sockets if self._stages else ()
        for socket in (self._ports.frames, self._ports.requests, *remote):
            poller.register(socket, zmq.POLLIN)
        self._reporter.judging("ready", self._detector, sockets=text_of(self._ports.run_dir.path))
        next_status = 0.0
        while not (stop.asked or self._detector.analyser.failure):
            if time.monotonic() >= next_status:
                next_status = time.monotonic() + _STATUS_EVERY
                self._beat()
            poller.poll(0 if self._waiting else int(1000 * _STATUS_EVERY / 2))
            self._drain()
            self._serve_one()
        self._detector.door.end_presentations()
        self._report_events()
        self._reporter.stopped(self._status())
        if self._detector.analyser.failure:
            raise self._detector.analyser.failure

    @property
    def _waiting(self) -> list[str | Stage]:
        return [*self._inbox.waiting, *(self._stages.waiting if self._stages else ())]

    def _serve_one(self) -> None:
        """One at a time: preparing a frame during another's inference adds more latency than throughput."""
        waiting = [*self._waiting, *[_REQUESTS] * bool(self._ports.requests.poll(0))]
        if not waiting:
            return
        source = self._scheduler.next_of(waiting, start := time.monotonic())
        if source is _REQUESTS:
            peer, *parts = self._ports.requests.recv_multipart()
            delimiter = [b""] if len(parts) > 1 else []  # a REQ socket sends one, and expects it back
            self._listen()
            decision = (reply := self._answers.reply_to(parts[-1])).decision
            self._ports.requests.send_multipart([peer, *delimiter, encode(reply)])
        elif isinstance(source, str):
            decision = self._decide(self._inbox.take(source))
        else:
            assert self._stages
            remote, request = self._stages.next_check(source)
            self._listen()
            decision = (reply := self._answers.reply_to_stage(source, request, self._max_age)).decision
            self._stages.reply(remote, reply)
        self._scheduler.charge(source, start, time.monotonic(), bool(decision and decision.score is not None))

    def _beat(self) -> None:
        self._ports.check_reachable()
        self._listen()
        self._detector.door.idle(time.monotonic())
        self._report_events()
        if self._stages:
            self._stages.beat(time.monotonic())
        self._reporter.beat(status := self._status())  # first, so that the metrics never lag the status
        self._results.publish(STATUS, status)

    def _listen(self) -> None:
        """Tells the door of downtime: a long time since the last call, as in a hang, reload or suspension."""
        before, self._listened_at = self._listened_at, time.monotonic()
        self._detector.door.was_down(self._listened_at - before, self._listened_at)

    def _drain(self) -> None:
        self._listen()
        self._watchdog.feed()
        if self._stages:
            self._stages.take_in()
        self._take_in()
        # A full queue drops the newest frames, so after a long busy time, wait briefly for fresh ones.
        if self._inbox and time.monotonic() - self._drained_at > _QUEUES_OVERFLOW_AFTER:
            time.sleep(_NEXT_FRAME_WITHIN / 2)
            self._take_in()
            time.sleep(_NEXT_FRAME_WITHIN)
            self._take_in()
        self._drained_at = time.monotonic()

    def _take_in(self) -> None:
        for _ in range(_DRAINED_AT_ONCE):
            if not self._ports.frames.poll(0):
                return
            data, now = self._ports.frames.recv(copy=False).buffer.toreadonly(), time.monotonic()
            try:
                if kind_of(data) == "fault":
                    report = decode(data, FaultReport)
                    if self._inbox.roster.admit(report.source, now):
                        self._health.heard(report, now)
                elif cause := self._inbox.put(frame := decode(data, Frame), now):
                    self._reporter.complain(cause, source=frame.source)
                else:
                    self._health.saw(frame, now)
            except IrispadError as error:
                self._reporter.complain(self._inbox.refuse("malformed"), detail=str(error))

    def _decide(self, frame: Frame) -> Decision | None:
        is_fresh = 0 <= time.monotonic() - frame.sent_at <= self._max_age
        try:
            decision = self._detector.judge(frame, stale=not is_fresh)
        except IrispadError as error:  # the door can remember no more groups
            self._inbox.dropped["too_many_sources"] += 1
            self._reporter.complain("too_many_sources", detail=str(error))
            return None
        self._decided += 1
        self._announce(Judged(decision, frame), asked=False)
        return decision

    def _announce(self, judged: Judged, asked: bool) -> None:
        self._report_events()
        self._results.publish_judged(judged, asked)
        self._reporter.decided(judged)

    def _report_events(self) -> None:
        """The door's state is saved first, so that nobody hears of an attack that a restart would forget."""
        self._detector.pass_events_on()
        self._store.save()
        for event in self._events:
            self._reporter.happened(event)
            self._results.publish(EVENT, event)
        self._events.clear()

    def _status(self) -> Status:
        model, now = self._detector.model, time.monotonic()
        return Status(
            model=model.id,
            model_dir=text_of((model.folder or Path()).absolute()),
            starts_with=text_of(self._starts_with().absolute()),
            commissioned=model.fitted_on is not None,
            runtime=self._detector.analyser.runtime,
            sent_at=now,
            received=self._inbox.received,
            decided=self._decided,
            waiting=len(self._inbox),
            dropped=dict(self._inbox.dropped),
            lost=min(self._inbox.lost, 2**53),
            sources=self._health.statuses(now),
            requests=self._answers.checks,
            locks=self._detector.door.locks(now),
            has_baseline=bool(self._reporter.drift.site),
            drift=self._reporter.drift.statuses(now),
            troubles=[text_of(each) for each in (self._store.trouble, self._reporter.trouble) if each],
            listens_on=str(self._stages.network.address) if self._stages else None,
            stages=self._stages.statuses(now) if self._stages else [],
        )
