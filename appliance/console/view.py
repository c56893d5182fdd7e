"""What the page shows of the stream. A picture that is no longer fresh is never sent."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from appliance.console.alarms import FAULTS, alarms_of, drift_of
from appliance.console.feed import FRESH, Feed, camera_of
from appliance.console.models import Installed, installed
from appliance.console.pictures import pictures_of
from appliance.console.verdicts import Tone, guidance_for, life_of, outcome_of, verdict_of
from appliance.console.words import DROPS, capital
from appliance.model.manifest import Manifest
from appliance.model.quality_limits import QualityLimits
from appliance.wire.decision import Decision, Judged, Reason, Timings
from appliance.wire.messages import SourceStatus, Status

_REDRAW_EVERY = 0.07  # seconds; every browser shares one drawing
_TRACE = 10.0  # seconds
_FEW_DROPPED = 3  # frames a second: any fewer are not worth the space

Trial = Mapping[str, Sequence[Decision]]


@dataclass(frozen=True)
class _Drawing:
    at: float
    judged: Judged
    pictures: dict[str, str]


class View:
    def __init__(self, feed: Feed) -> None:
        self._feed = feed
        self._drawings: dict[str, _Drawing] = {}

    def now(self, trial: Trial | None) -> dict[str, object]:
        """During a `trial`, the verdicts and the trace are the new model's."""
        now = time.monotonic()
        with self._feed.lock:
            last, presentations = self._feed.status, list(self._feed.presentations)
            sources = list(self._feed.sources.values())
            latest = {name: each.latest for name, each in self._feed.cameras.items() if each.is_fresh(now)}
            decisions = {name: list(each.decisions) for name, each in self._feed.cameras.items()}
        status = last if last and now - last.sent_at <= FRESH else None
        model = installed(Path(status.model_dir), status.model) if status else None
        manifest = model.manifest if model else None
        self._drawings = drawings = {
            name: self._drawn(name, judged, manifest, now)
            for name, judged in latest.items()
            if status and judged.decision.reason is not Reason.STALE
        }
        traces = decisions if trial is None else trial

        def camera(source: SourceStatus) -> dict[str, object]:
            about = {"name": (name := camera_of(source)), "status": source}
            if source.fault or name not in drawings:
                return about | {"veil": _veil(source, status)}
            return about | _live(drawings[name], traces.get(name, ()), trial is not None, now)

        recent = [each for name in drawings for each in decisions[name][-60:]]
        return {
            "worker": status and _worker(status, model),
            "alarms": list(alarms_of(status, model)),
            "limits": manifest.quality_limits if manifest else QualityLimits(),
            "cameras": list(map(camera, sources)),
            "stages": _stages([each for each in recent if each.score is not None] or recent),
            "presentations": [
                {
                    "outcome": outcome_of(entry),
                    "wait": entry.wait,
                    "dropped": entry.dropped if entry.dropped > _FEW_DROPPED * entry.seconds else 0,
                    "camera": camera_of(entry),
                    "seconds": entry.seconds,
                    "ago": round(now - ended_at),
                }
                for ended_at, entry in presentations
            ],
        }

    def _drawn(self, name: str, latest: Judged, manifest: Manifest | None, now: float) -> _Drawing:
        drawing = self._drawings.get(name)
        if drawing and (drawing.judged is latest or now - drawing.at < _REDRAW_EVERY):
            return drawing
        return _Drawing(now, latest, pictures_of(latest, manifest.extractor if manifest else None))


def _veil(source: SourceStatus, status: Status | None) -> tuple[Tone, str, str]:
    """What stands in place of the picture."""
    if status is None:
        return "bad", "Worker lost", "The camera may be working."
    if source.fault:
        return "bad", f"The camera {FAULTS[source.fault]}", capital(source.detail or "")
    if source.requested:
        return "idle", "Waiting for a frame", "This stage may send one only when it sees an eye."
    return "bad", "No picture", "No fresh frame has come."


def _live(drawing: _Drawing, decisions: Sequence[Decision], on_trial: bool, now: float) -> dict[str, object]:
    shown = drawing.judged.decision
    decision: Decision | None = shown
    if on_trial:
        decision = decisions[-1] if decisions and now - (decisions[-1].sent_at or 0) <= FRESH else None
    ages = ((now - (each.sent_at or 0), each.score) for each in decisions)
    return {
        "pictures": drawing.pictures,
        "width": drawing.judged.frame.width,
        "outlines": shown.boundaries.ellipses if shown.boundaries else (),
        "mask": shown.mask,
        "quality": shown.quality,
        "verdict": verdict_of(decision),
        "guidance": guidance_for(decision or shown),
        "life": life_of(decision),
        "light": shown.light,
        "prompt": decision and decision.prompt and decision.prompt.text,
        "trace": [(round(age, 2), score) for age, score in ages if age <= _TRACE],
    }


def _worker(status: Status, model: Installed | None) -> dict[str, object]:
    drops = {**status.dropped, "lost": status.lost}
    return {
        "model": model.card(status.sources) if model else {"id": status.model},
        "commissioned": status.commissioned,
        "runtime": status.runtime,
        "drift": list(drift_of(status)),
        "decided": status.decided + status.requests,
        "dropped": [f"{count} {DROPS.get(cause, 'refused')}" for cause, count in drops.items() if count],
    }


def _stages(decisions: Sequence[Decision]) -> dict[str, float]:
    times = {
        stage: [getattr(each.timings_ms, stage) for each in decisions] for stage in Timings.__struct_fields__
    }
    times["latency"] = [each.latency_ms for each in decisions]
    return {
        stage: median(known)
        for stage, each in times.items()
        if (known := [ms for ms in each if ms is not None])
    }
