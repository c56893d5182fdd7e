"""Everything that the worker says about its work: the log, the metrics and systemd's status."""

import time
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import TYPE_CHECKING

import structlog
from msgspec import to_builtins
from msgspec.structs import asdict

from appliance.core.files import text_of
from appliance.detector import Detector
from appliance.service.attack_recordings import AttackRecordings
from appliance.service.drift import Drift
from appliance.service.process import supervised
from appliance.service.systemd import notify
from appliance.wire.decision import Judged, Reason
from appliance.wire.events import (
    AttackBegan,
    Event,
    LockBegan,
    LockEnded,
    PresentationBegan,
    PresentationEnded,
)
from appliance.wire.messages import Status
from appliance.wire.source_id import SourceId

if TYPE_CHECKING:
    from appliance.service.metrics import Metrics

log = structlog.get_logger()

# In seconds.
HEARTBEAT_EVERY = 60.0  # a killed worker writes nothing, so `report` dates its end by the last heartbeat
_COMPLAIN_EVERY = 5.0


class Reporter:
    def __init__(self, metrics: "Metrics | None", recordings: AttackRecordings | None = None) -> None:
        self._metrics, self._recordings = metrics, recordings
        self.drift = Drift(())
        self._complained: dict[str, float] = {}
        self._troubles: set[str] = set()
        self._began_at: dict[SourceId, float] = {}
        self._cameras_down: dict[str, str] = {}
        self._heartbeat_at = time.monotonic()

    @property
    def trouble(self) -> str | None:
        return self._recordings.trouble if self._recordings else None

    def judging(self, event: str, detector: Detector, **details: object) -> None:
        if (site := detector.model.fitted_on.typical if detector.model.fitted_on else ()) != self.drift.site:
            self.drift = Drift(site)
        log.info(
            event,
            model=detector.model.id,
            runtime=detector.analyser.runtime,
            because=detector.analyser.why_runtime,
            **details,
        )
        if detector.model.fitted_on is None and not supervised():  # `run` says so itself
            log.warning("no eye will pass", fix=Reason.NOT_COMMISSIONED.advice)
        if (fitted_on := detector.model.fitted_on) and fitted_on.flaws:
            log.warning("the model is not fit to use", flaws=fitted_on.flaws, fix="commission again")
        state = "" if detector.model.fitted_on else ", which is not commissioned"
        notify(READY=1, STATUS=f"{detector.analyser.runtime} runs model {detector.model.id}{state}")

    def decided(self, judged: Judged) -> None:
        decision = judged.decision
        self.drift.add(decision)
        if self._recordings:
            self._recordings.add(judged)
        if self._metrics:
            self._metrics.decided(decision)
        if decision.reason is Reason.ERROR:
            self.complain("cannot judge", source=decision.source, detail=decision.detail)

    def happened(self, event: Event) -> None:
        match event:
            case PresentationBegan():
                self._began_at[SourceId.of(event)] = time.monotonic()
            case PresentationEnded():
                self._ended(event)
            case AttackBegan():
                log.info("attack began", **to_builtins(asdict(event)))
            case LockBegan():
                log.warning("locked", **to_builtins(asdict(event)))
            case LockEnded():
                log.info("lock ended", **to_builtins(asdict(event)))
        if self._metrics:
            self._metrics.happened(event)

    def beat(self, status: Status) -> None:
        for trouble in set(status.troubles) - self._troubles:
            log.warning("cannot write", detail=trouble)
        self._troubles = set(status.troubles)
        self._heartbeat(status)
        if self._metrics:
            self._metrics.status = status

    def stopped(self, status: Status) -> None:
        log.info("stopped", decided=status.decided, dropped=status.dropped, lost=status.lost)

    def complain(self, event: str, **details: object) -> None:
        """Logs a warning at most every few seconds, so that a bad sender cannot fill the log.

        The status still counts every case.
        """
        if time.monotonic() >= self._complained.get(event, 0):
            self._complained[event] = time.monotonic() + _COMPLAIN_EVERY
            log.warning(event, **details)

    def _heartbeat(self, status: Status) -> None:
        """Logs `running` at regular times, and at once when a camera fails or comes back."""
        down = {each.source: str(each.fault) for each in status.sources if each.live and each.fault}
        if down != self._cameras_down or status.sent_at - self._heartbeat_at >= HEARTBEAT_EVERY:
            self._cameras_down, self._heartbeat_at = down, status.sent_at
            groups = {
                each.source: each.group for each in status.sources if each.live and each.fault and each.group
            }
            log.info("running", cameras_down=down, groups=groups)

    def _ended(self, event: PresentationEnded) -> None:
        began = None  # not known for an attack that a killed worker left unfinished
        if (began_at := self._began_at.pop(SourceId.of(event), None)) is not None:
            age = timedelta(seconds=time.monotonic() - began_at)  # the date may have been set meanwhile
            began = f"{datetime.now(timezone.utc) - age:%Y-%m-%dT%H:%M:%S.%fZ}"

        def write_line(recording: Path | None) -> None:
            log.info(
                "presentation",
                **to_builtins(asdict(event)),
                began=began,
                recording=recording and text_of(recording),
            )

        self.drift.end(SourceId.of(event), time.monotonic())
        if self._recordings:
            self._recordings.end(SourceId.of(event), write_line)
        else:
            write_line(None)
