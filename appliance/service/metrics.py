"""Prometheus metrics."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager

from msgspec.structs import asdict
from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector, start_http_server
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, InfoMetricFamily, Metric

from appliance.errors import IrispadError
from appliance.model.typical import Typical
from appliance.service.inbox import DROP_CAUSES
from appliance.wire.decision import Decision, Reason, Timings, Verdict
from appliance.wire.events import Event, LockBegan, Outcome, PresentationEnded
from appliance.wire.messages import Status

_BUCKETS = (0.0005, 0.001, 0.002, 0.004, 0.008, 0.016, 0.033, 0.066, 0.125, 0.25, 1.0)
_WAITS = (0.5, 1, 1.5, 2, 3, 5, 10, 20)


class Metrics:
    """The worker's metrics. A source is a label only while it is served, so old names do not pile up."""

    def __init__(self) -> None:
        self.status: Status | None = None
        self._registry = registry = CollectorRegistry()
        self._verdicts = Counter(
            "irispad_verdicts", "Frames and requests", ["verdict", "reason"], registry=registry
        )
        self._accepted = Counter(
            "irispad_accepted", "Frames and requests that were accepted", registry=registry
        )
        self._presentations = Counter(
            "irispad_presentations", "Presentations that ended", ["verdict"], registry=registry
        )
        self._outcomes = Counter("irispad_outcomes", "How they ended", ["outcome"], registry=registry)
        self._causes = Counter(
            "irispad_refusals", "Why they were refused", ["outcome", "cause"], registry=registry
        )
        self._dropped = Counter(
            "irispad_presentation_frames_dropped", "Frames that they missed", ["outcome"], registry=registry
        )
        self._waits = Histogram(
            "irispad_wait_seconds",
            "Time until a presentation was accepted",
            buckets=_WAITS,
            registry=registry,
        )
        self._stages = Histogram(
            "irispad_stage_seconds", "Time for a frame", ["stage"], buckets=_BUCKETS, registry=registry
        )
        self._life = Histogram(
            "irispad_life_seconds", "Time until a presentation showed life", buckets=_WAITS, registry=registry
        )
        self._locks = Counter("irispad_locks", "Locks that began", registry=registry)
        # Start each series at zero. If it first appeared at 1, no alert would see the first attack.
        for verdict in Verdict:
            self._presentations.labels(verdict)
            for reason in Reason if verdict is Verdict.UNDECIDED else [""]:
                self._verdicts.labels(verdict, reason)
        for outcome in Outcome:
            self._outcomes.labels(outcome)
        for stage in (*Timings.__struct_fields__, "latency"):
            self._stages.labels(stage)
        ProcessCollector(registry=registry)
        registry.register(self)

    def decided(self, decision: Decision) -> None:
        self._verdicts.labels(decision.verdict, decision.reason or "").inc()
        self._accepted.inc(decision.accepted)
        for stage, milliseconds in {**asdict(decision.timings_ms), "latency": decision.latency_ms}.items():
            if milliseconds is not None and milliseconds >= 0:
                self._stages.labels(stage).observe(milliseconds / 1000)

    def happened(self, event: Event) -> None:
        if isinstance(event, LockBegan):
            self._locks.inc()
        elif isinstance(event, PresentationEnded):
            self._presentations.labels(event.verdict).inc()
            self._outcomes.labels(event.outcome).inc()
            self._dropped.labels(event.outcome).inc(event.dropped)
            if event.cause:
                self._causes.labels(event.outcome, event.cause).inc()
            for histogram, seconds in ((self._life, event.life_after), (self._waits, event.wait)):
                if seconds is not None:
                    histogram.observe(seconds)

    def collect(self) -> Iterator[Metric]:
        if (status := self.status) is None:
            return
        yield InfoMetricFamily(
            "irispad", "What is judging", {"model": status.model, "runtime": status.runtime}
        )
        yield CounterMetricFamily("irispad_frames_received", "Frames that arrived", status.received)
        yield CounterMetricFamily("irispad_frames_decided", "Frames that got a decision", status.decided)
        yield CounterMetricFamily("irispad_frames_lost", "Frames that never arrived", status.lost)
        dropped = CounterMetricFamily("irispad_frames_dropped", "Frames that got none", labels=["cause"])
        for cause, count in (dict.fromkeys(DROP_CAUSES, 0) | status.dropped).items():
            dropped.add_metric([cause], count)
        up = GaugeMetricFamily("irispad_camera_up", "1 while frames come", labels=["source"])
        fault = GaugeMetricFamily("irispad_camera_fault", "Why they do not", labels=["source", "fault"])
        fps = GaugeMetricFamily("irispad_camera_fps", "Frames a second", labels=["source"])
        for source in status.sources:
            if not source.requested:
                up.add_metric([source.source], source.fault is None)
                fps.add_metric([source.source], source.fps)
                if source.fault:
                    fault.add_metric([source.source, source.fault], 1)
        yield from (dropped, up, fault, fps, *_door(status))

    @contextmanager
    def served(self, address: str, port: int) -> Iterator["Metrics"]:
        try:
            server, _ = start_http_server(port, address, self._registry)
        except OSError as error:
            raise IrispadError(
                f"cannot serve metrics on {address} port {port}: {error.strerror}", "Change [metrics]"
            ) from error
        with server:
            try:
                yield self
            finally:
                server.shutdown()


def _door(status: Status) -> Iterator[Metric]:
    """Metrics of locks and drift. Sources that share a name are merged, since a series must be unique."""
    left = GaugeMetricFamily("irispad_lock_seconds_left", "Of each lock", labels=["group"])
    for group in {each.group for each in status.locks}:
        left.add_metric([group], max(each.seconds_left for each in status.locks if each.group == group))
    drift = GaugeMetricFamily("irispad_drift", "1 where it is not as it was", labels=["source", "measure"])
    changed = {(each.source, change.measure) for each in status.drift for change in each.changes}
    for labels in itertools.product({each.source for each in status.drift}, Typical.__struct_fields__):
        drift.add_metric(labels, labels in changed)
    yield from (left, drift)
    yield GaugeMetricFamily("irispad_locked", "Groups and sources that are locked", len(status.locks))
    yield GaugeMetricFamily("irispad_write_troubles", "What cannot be written", len(status.troubles))
