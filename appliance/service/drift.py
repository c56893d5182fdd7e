"""Compares each source's recent presentations with the people whom the model was commissioned on."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from appliance.core.limits import MAX_SOURCES
from appliance.model.typical import Typical
from appliance.wire.decision import Decision, Quality, Reason
from appliance.wire.messages import Change, DriftStatus
from appliance.wire.source_id import SourceId

WINDOW = 18  # presentations

_FRAMES_KEPT = 300  # of each presentation
_FEWEST_FRAMES = 3  # a presentation with fewer is a passer-by, and is ignored
_REPLAY_KEPT = 600.0  # seconds after its last presentation
_STANDARD_ERRORS = 4.0
# Five people give a poor estimate of the spread, so the simulator's is pooled in with this weight.
_PRIOR_PEOPLE = 20
# Scores are reported when they rise by this share of the way from the usual to the threshold.
_SCORE_RISE = 0.6


@dataclass(frozen=True)
class _Measure:
    name: str
    logarithmic: bool
    spread: float  # between simulated people at one camera
    least: float  # a smaller change is never reported
    most: float  # a larger change is always reported, however few people the model saw
    lower: str
    higher: str


_MEASURES = (
    _Measure(
        "brightness",
        True,
        0.21,
        0.3,
        0.42,
        "eyes are darker ({}): check the lamp, the exposure and the window",
        "eyes are brighter ({}): check the exposure, and look for new light such as the sun",
    ),
    _Measure(
        "sharpness",
        False,
        0.05,
        0.07,
        0.095,
        "the picture is more blurred ({}): clean the lens, and check its focus",
        "the picture is sharper ({}): commission again at this focus",
    ),
    _Measure(
        "iris_radius",
        True,
        0.1,
        0.2,
        0.3,
        "irises are smaller ({}): check the zoom, and where people stand",
        "irises are larger ({}): check the zoom, and where people stand",
    ),
)


@dataclass
class _Source:
    presentations: deque[Typical] = field(default_factory=lambda: deque(maxlen=WINDOW))
    changes: list[Change] = field(default_factory=list)
    ended_at: float = 0.0
    # Of the presentation in progress.
    scored: deque[tuple[Quality, float]] = field(default_factory=lambda: deque(maxlen=_FRAMES_KEPT))
    refused: deque[Quality] = field(default_factory=lambda: deque(maxlen=_FRAMES_KEPT))


class Drift:
    def __init__(self, site: Sequence[Typical]) -> None:
        self.site = site
        self._sources: dict[SourceId, _Source] = {}  # in order of last use

    def add(self, decision: Decision) -> None:
        if not (self.site and decision.presentation and decision.quality):
            return
        key = SourceId.of(decision)
        source = self._sources[key] = self._sources.pop(key) if key in self._sources else _Source()
        if len(self._sources) > 4 * MAX_SOURCES:
            del self._sources[next(iter(self._sources))]
        if decision.score is not None:
            source.scored.append((decision.quality, decision.score))
        elif decision.reason not in (Reason.NO_IRIS, Reason.BAD_BOUNDARIES):
            source.refused.append(decision.quality)

    def end(self, key: SourceId, now: float) -> None:
        """Ends a presentation. Unusable frames count only if it had no usable one, as at commissioning."""
        if not (source := self._sources.get(key)):
            return
        qualities = [quality for quality, _ in source.scored] or list(source.refused)
        if len(source.scored) + len(source.refused) >= _FEWEST_FRAMES:
            source.presentations.append(Typical.of(qualities, [score for _, score in source.scored]))
            source.changes, source.ended_at = list(changes(self.site, source.presentations)), now
        source.scored.clear()
        source.refused.clear()

    def statuses(self, now: float) -> list[DriftStatus]:
        return [
            DriftStatus(
                source=name,
                requested=requested,
                live=live,
                presentations=len(source.presentations),
                needed=WINDOW,
                changes=source.changes,
            )
            for (name, requested, live), source in self._sources.items()
            if source.presentations and (live or now - source.ended_at < _REPLAY_KEPT)
        ]


def changes(site: Sequence[Typical], recent: Sequence[Typical]) -> Iterator[Change]:
    if len(recent) < WINDOW:
        return
    # Leave out fakes, whose quality says nothing about the camera. But if half look fake, the camera may be
    # the cause, so keep them all.
    people = [each for each in recent if each.score is None or each.score < 0.5]
    people = people if 2 * len(people) > len(recent) else list(recent)
    for measure in _MEASURES:
        then, now = (np.array([getattr(each, measure.name) for each in some]) for some in (site, people))
        if measure.logarithmic:
            then, now = np.log(np.maximum(then, 1e-3)), np.log(np.maximum(now, 1e-3))
        variance = (len(then) * then.var() + _PRIOR_PEOPLE * measure.spread**2) / (
            len(then) - 1 + _PRIOR_PEOPLE
        )
        error = math.sqrt(variance * (1 / len(then) + 1 / len(now)))
        means = np.array([then.mean(), now.mean()])
        if abs(shift := means[1] - means[0]) > min(
            max(_STANDARD_ERRORS * error, measure.least), measure.most
        ):
            text = measure.higher if shift > 0 else measure.lower
            usual, latest = np.exp(means) if measure.logarithmic else means
            yield _change(measure.name, usual, latest, text)
    before, scores = ([each.score for each in some if each.score is not None] for some in (site, recent))
    if before and 2 * len(scores) > len(recent):
        usual = float(np.mean(before))
        # The lower quartile, so that attacks among the visitors do not move it.
        if (lowest := np.percentile(scores, 25)) > usual + _SCORE_RISE * (0.5 - usual):
            text = (
                "most eyes score nearer to an attack ({}): check the camera and the log, or commission again"
            )
            yield _change("score", usual, lowest, text)


def _change(measure: str, usual: float, recent: float, text: str) -> Change:
    figures = f"{measure} {recent:.3g}, and {usual:.3g} at commissioning"
    return Change(
        measure=measure,
        usual=round(float(usual), 3),
        recent=round(float(recent), 3),
        text=text.format(figures),
    )
