"""Waits for an iris to stretch with its pupil, as nothing rigid does."""

import itertools
import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from appliance.analysis.findings import Analysis
from appliance.core.arrays import Image
from appliance.decision.cue import Answer, Observation
from appliance.iris.registration import IrisView, register
from appliance.iris.stretch import Stretch, measure_stretch
from appliance.model.life_spec import LifeSpec

# Evidence is a log likelihood ratio: that the texture follows the pupil's edge, against that it stays still.
_NEEDED = 3.0
_MOST, _LEAST = 4.5, -3.0
_FROM_A_FRAME = 1.5  # either way, over all pairs with one earlier frame, since they share its errors
_TELLING = 0.5  # only a pair with this much ties the evidence to its frame
_FOLLOWS = 0.9  # the share of the edge's move that living texture is expected to show
_CLEAR_VIEW = (0.6, 0.9)  # correlations: a lid or a glance also parts edge from texture, and is no fake
_TRIES = 4  # earlier views, to find one of the same iris

# In seconds.
_PERIOD = 0.1  # between two pairs, so that a fast camera gives a fake no more tries
_SPANS = (0.4, 1.4, 0.8)  # between a pair's frames, in turn: short for a restless eye, long for a calm pupil
_FADING = 4.0  # the evidence's time constant
_LONGEST_GAP = 1.5  # without a sight of the iris: a slow blink, seen at four frames a second
_LASTS = 5.0  # unless life is shown again


@dataclass
class _Earlier:
    time: float
    view: IrisView
    unspent: float = _FROM_A_FRAME


class LifeCue:
    """The evidence belongs to one iris, the witness. Only frames that register to it share in it."""

    def __init__(self, spec: LifeSpec) -> None:
        self._start()

    def _start(self) -> None:
        self._recent: deque[_Earlier] = deque(maxlen=round(max(_SPANS) / _PERIOD) + 1)
        self._spans = itertools.cycle(_SPANS)
        self._now = self._due = -math.inf
        self._evidence = 0.0
        self._forget_witness()

    def _forget_witness(self) -> None:
        self._witness: IrisView | None = None
        # Evidence against stays, or a fake could shed it by turning aside.
        self._evidence, self._is_witness = min(self._evidence, 0.0), False
        self._seen_at = self._shown_at = -math.inf

    @property
    def progress(self) -> float:
        """From 0 to 1. It is 1 only if the iris in the last bona fide frame has shown life."""
        if not self._is_witness:
            return 0.0
        return 1.0 if self._has_shown else min(max(self._evidence / _NEEDED, 0.0), 0.99)

    @property
    def _has_shown(self) -> bool:
        return self._now - self._shown_at <= _LASTS

    def observe(self, seen: Observation) -> Answer:
        self._pass_time(seen.time)
        self._look(seen.image, seen.analysis)
        return Answer(progress=self.progress)

    def _look(self, image: Image, analysis: Analysis) -> None:
        if analysis.boundaries is None or analysis.score is None or analysis.score >= 0.5:
            return
        due = self._now >= self._due
        if not (due or self._has_shown):
            return
        with analysis.timing("life"):
            self._is_witness = False
            view = IrisView(image, analysis.boundaries)
            if self._witness and register(self._witness, view).same_iris:
                self._is_witness, self._seen_at = True, self._now
            if due:
                # Early by a little, or a camera at just this rate would miss every other turn.
                self._due = max(self._due + _PERIOD, self._now + _PERIOD / 2)
                if not (self._is_witness and self._has_shown and self._evidence >= _NEEDED):
                    self._examine(view)
                self._recent.append(_Earlier(self._now, view))

    def _pass_time(self, now: float) -> None:
        if not 0 <= now - self._now <= _LONGEST_GAP:
            self._start()
        self._evidence *= math.exp((self._now - now) / _FADING)
        self._now = now
        if self._witness and now - self._seen_at > _LONGEST_GAP:
            self._forget_witness()
        while self._recent and now - self._recent[0].time > 2 * max(_SPANS):
            self._recent.popleft()

    def _examine(self, view: IrisView) -> None:
        if (weight := self._weigh(view)) is None:
            return
        if not self._is_witness:
            # Perhaps only a lid is in the way, so an iris that has shown life is not given up for less.
            if self._has_shown and weight < _TELLING:
                return
            self._forget_witness()
            self._witness, self._is_witness, self._seen_at = view, True, self._now
        self._evidence = min(max(self._evidence + weight, _LEAST), _MOST)
        if weight >= _TELLING:
            self._witness = view
            if self._evidence >= _NEEDED:
                self._shown_at = self._now

    def _weigh(self, view: IrisView) -> float | None:
        """Against an earlier view of the same iris. None if there is none."""
        then = self._now - next(self._spans)
        unspent = (each for each in self._recent if each.unspent >= _TELLING)
        for earlier in sorted(unspent, key=lambda each: abs(each.time - then))[:_TRIES]:
            match = register(earlier.view, view)
            if match.same_iris and (stretch := measure_stretch(earlier.view, view, match)):
                weight = min(max(log_likelihood_ratio(stretch), -earlier.unspent), earlier.unspent)
                if weight < 0:
                    weight *= float(np.interp(match.correlation, _CLEAR_VIEW, (0, 1)))
                earlier.unspent -= abs(weight)
                return weight
        return None


def log_likelihood_ratio(stretch: Stretch) -> float:
    """A pupil that moves alone counts against life. One that stays still counts for nothing."""
    expected, texture = _FOLLOWS * abs(stretch.edge), math.copysign(1, stretch.edge) * stretch.texture
    # A smooth warp moves the texture about twice as far as the edge, so too much is as wrong as too little.
    lead = max(min(texture - expected / 2, 2 * expected - texture), -expected / 2)
    if lead > 0:
        lead = max(min(lead, texture - stretch.curl - expected / 2), 0)
    ratio = expected * lead / stretch.error**2
    return ratio if math.isfinite(ratio) else 0.0
