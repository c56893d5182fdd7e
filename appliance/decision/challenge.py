"""Asks the pupil to answer pulses of light at random times, which a recorded video cannot know."""

import math
from collections import deque
from collections.abc import Sequence

import numpy as np

from appliance.decision.cue import Answer, Observation
from appliance.decision.light import LEAST_PERIOD, Pulses
from appliance.iris.onsets import WINDOW, Onset, find_onsets
from appliance.iris.registration import IrisView, register
from appliance.model.challenge_spec import LightChallengeSpec
from appliance.wire.events import Cause

# In seconds.
_COMPARE_EVERY = 0.2  # the iris is compared with its reference view this often
_LONGEST_GAP = 0.7  # without a sight of that iris: a slow blink

_STRAY_SPEED = 0.8  # of the slowest answer: a narrowing as fast as this between pulses counts as a miss
_MOST_SAMPLES = 2500  # 20 s at 120 frames a second, which is longer than a presentation's pulses take


class LightChallengeCue:
    """It judges by when the light really was on, so a recording's replay gives the same answers."""

    def __init__(self, spec: LightChallengeSpec) -> None:
        self._spec = spec
        self._pulses: deque[float] = deque(maxlen=4 * spec.answers)  # when each began
        self._was_lit, self._judge_at = False, math.inf
        self._sizes: deque[tuple[float, float]] = deque(maxlen=_MOST_SAMPLES)  # with their times
        self._reference: IrisView | None = None
        self._compared_at = self._met_at = -math.inf
        self._progress, self._is_same_iris = 0.0, False

    def observe(self, seen: Observation) -> Answer:
        spec, now = self._spec, seen.time
        if seen.light and not self._was_lit:
            self._pulses.append(now)
            self._judge_at = now + spec.most_delay + WINDOW
        self._was_lit = seen.light
        with seen.analysis.timing("life"):
            self._follow(seen)
            if now >= self._judge_at:
                self._judge(now)
        progress = 1.0 if self._is_same_iris and now - self._met_at <= spec.lasts else self._progress
        pulses = Pulses(spec.pulse, LEAST_PERIOD, spec.jitter)
        return Answer(progress=progress, light=pulses, cause=Cause.NO_ANSWER_TO_LIGHT)

    def _follow(self, seen: Observation) -> None:
        """Answers belong to the iris that gave them. Another iris inherits only the misses."""
        now, boundaries = seen.time, seen.analysis.boundaries
        if boundaries is None or seen.analysis.score is None:
            return
        is_met = now - self._met_at <= self._spec.lasts
        if is_met or not self._is_same_iris or now - self._compared_at >= _COMPARE_EVERY:
            view = IrisView(seen.image, boundaries)
            self._is_same_iris = self._reference is not None and register(self._reference, view).same_iris
            if not self._is_same_iris:
                if now - self._compared_at <= _LONGEST_GAP:
                    return
                self._sizes.clear()
                self._met_at, self._progress, self._is_same_iris = -math.inf, 0.0, True
            self._reference, self._compared_at = view, now
        self._sizes.append((now, boundaries.dilation))

    def _judge(self, now: float) -> None:
        self._judge_at = math.inf
        onsets = find_onsets(*np.array(self._sizes).T) if len(self._sizes) > 1 else []
        lead = lead_of(self._pulses, onsets, self._spec)
        self._progress = min(max(lead / self._spec.answers, 0.0), 0.99)
        if lead >= self._spec.answers:
            self._met_at, self._progress = now, 0.0
            self._pulses.clear()
            self._sizes.clear()


def lead_of(pulses: Sequence[float], onsets: Sequence[Onset], spec: LightChallengeSpec) -> int:
    """Answers less misses, at the delay that suits the eye best.

    A miss is a pulse with no answer, or a fast narrowing that no pulse explains.
    """
    onsets = [each for each in onsets if each.speed >= spec.least_speed and each.time > pulses[0]]
    leads = [-len(pulses)]
    delays = (onset.time - pulse for onset in onsets for pulse in pulses)
    for least in (delay for delay in delays if spec.least_delay <= delay <= spec.most_delay):
        most = min(least + spec.delay_spread, spec.most_delay)
        answers = [each for each in onsets if any(least <= each.time - pulse <= most for pulse in pulses)]
        slowest = min(each.speed for each in answers)
        strays = [each for each in onsets if each not in answers and each.speed >= _STRAY_SPEED * slowest]
        # An answer that came late is one miss, and not two.
        leads.append(len(answers) - max(len(pulses) - len(answers), len(strays)))
    return max(leads)
