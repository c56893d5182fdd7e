"""From one frame's analysis to its decision."""

from appliance.analysis.findings import Analysis
from appliance.decision.prompts import prompt_for
from appliance.model.model import Model
from appliance.wire.decision import Decision, Timings, Verdict
from appliance.wire.frame import Frame


def decide(model: Model, frame: Frame, analysis: Analysis) -> Decision:
    """The decision has no presentation yet, and is not accepted."""
    verdict, reason = Verdict.UNDECIDED, analysis.reason or model.unfitted_for(frame)
    if reason is None and analysis.score is not None:
        verdict = Verdict.BONA_FIDE if analysis.score < 0.5 else Verdict.ATTACK
    found = analysis.boundaries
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
        timings_ms=Timings(**analysis.timings),
        run=frame.run,
        live=frame.live,
        requested=frame.requested,
        group=frame.group,
        sent_at=frame.sent_at,
        path=frame.path,
        detail=analysis.detail,
    )
