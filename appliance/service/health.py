"""What the worker knows about each source."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field

from appliance.model.model import Model
from appliance.service.inbox import IDLE
from appliance.wire.frame import Frame
from appliance.wire.messages import Fault, FaultReport, SourceStatus

_SILENT_AFTER = 1.5  # seconds: a capture that still runs reports a stall sooner
_RELAPSE = 1.5  # seconds: a frozen camera sends for a moment each time that it is reopened


@dataclass
class _Source:
    live: bool = True
    camera: str | None = None
    group: str | None = None
    size: tuple[int, int] | None = None
    heard_at: float = 0.0
    arrivals: deque[float] = field(default_factory=lambda: deque(maxlen=30))
    report: FaultReport | None = None


class Health:
    def __init__(self) -> None:
        self._sources: dict[tuple[str, bool], _Source] = {}

    def saw(self, frame: Frame, now: float, requested: bool = False) -> None:
        source = self._sources.setdefault((frame.source, requested), _Source())
        source.live, source.camera, source.size = frame.live, frame.camera, (frame.width, frame.height)
        source.heard_at, source.group = now, frame.group
        source.arrivals.append(now)
        if source.report and (source.report.fault is not Fault.FROZEN or frame.stream_time > _RELAPSE):
            source.report = None

    def heard(self, report: FaultReport, now: float) -> None:
        source = self._sources.setdefault((report.source, False), _Source())
        source.heard_at, source.report, source.group = now, report, report.group or source.group

    def forget(self, source: str, requested: bool = False) -> None:
        self._sources.pop((source, requested), None)

    def statuses(self, now: float) -> list[SourceStatus]:
        """A file that has ended is left out after a while. A camera that has gone is not."""
        statuses = []
        for (name, requested), source in self._sources.items():
            silent_for = now - source.heard_at
            if silent_for > IDLE and (requested or not source.live):
                continue
            fault, detail = (source.report.fault, source.report.detail) if source.report else (None, None)
            if silent_for > (IDLE if fault else _SILENT_AFTER) and not requested:
                fault, detail = Fault.SILENT, "its capture process sends nothing"
            width, height = source.size or (None, None)
            statuses.append(
                SourceStatus(
                    source=name,
                    requested=requested,
                    live=source.live,
                    camera=source.camera,
                    width=width,
                    height=height,
                    fps=0.0 if fault or silent_for > _SILENT_AFTER else _rate(source.arrivals),
                    silent_for=round(silent_for, 3),
                    fault=fault,
                    detail=detail,
                    group=source.group,
                )
            )
        return statuses


def _rate(arrivals: deque[float]) -> float:
    seconds = arrivals[-1] - arrivals[0]
    return round((len(arrivals) - 1) / seconds, 1) if seconds > 0 else 0.0


def unfitted(model: Model, sources: Iterable[SourceStatus]) -> str | None:
    """Why the model would pass no eye from one of the running cameras."""
    if model.fitted_on is None:
        return f"model {model.id} is not commissioned"
    for each in sources:
        running = each.live and each.silent_for < IDLE and each.width and each.height
        if running and not model.fitted_on.covers((each.width or 0, each.height or 0), each.camera):
            gives = " ".join(
                filter(None, (f"{each.width}x{each.height}", each.camera and f"from {each.camera}"))
            )
            return (
                f"model {model.id} was fitted on {model.fitted_on.equipment}, and {each.source} gives {gives}"
            )
    return None
