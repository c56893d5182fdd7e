"""From one frame's analysis to its decision."""

import time

from appliance.analysis.findings import Analysis, milliseconds_since
from appliance.decision.prompts import prompt_for
from appliance.model.model import Model
from appliance.wire.decision import Decision, Reason, Timings, Verdict
from appliance.wire.frame import Frame


def decide(model: Model, frame: Frame, analysis: Analysis, started: float | None = None) -> Decision:
    """The decision has no presentation yet, and is not accepted. `started` is a `perf_counter` time."""
    verdict, reason = Verdict.UNDECIDED, analysis.reason or unfitted(model, frame)
    if reason is None and analysis.score is not None:
        verdict = Verdict.BONA_FIDE if analysis.score < 0.5 else Verdict.ATTACK
    found = analysis.boundaries
    total = started and milliseconds_since(started)
    return Decision(
        source=frame.source,
        sequence=frame.sequence,
        verdict=verdict,
        reason=reason,
        score=analysis.score,
        pupil=found.pupil if found else None,
        iris=found.iris if found else None,
        pupil_ellipse=found.pupil_ellipse if found else None,
        iris_ellipse=found.iris_ellipse if found else None,
        mask=analysis.mask,
        quality=analysis.quality,
        prompt=prompt_for(reason),
        model=model.id,
        latency_ms=round(1000 * (time.monotonic() - frame.sent_at), 3),
        timings_ms=Timings(**analysis.timings, total=total),
        run=frame.run,
        live=frame.live,
        requested=frame.requested,
        group=frame.group,
        sent_at=frame.sent_at,
        path=frame.path,
        detail=analysis.detail,
    )


def unfitted(model: Model, frame: Frame) -> Reason | None:
    if model.fitted_on is None:
        return Reason.NOT_COMMISSIONED
    if frame.live and not model.fitted_on.covers((frame.width, frame.height), frame.camera):
        return Reason.CAMERA_CHANGED
    return None
