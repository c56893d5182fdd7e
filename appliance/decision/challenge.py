"""The light challenge: the pupil must answer light pulses at random times, which a video cannot predict."""

import math
from collections import deque
from collections.abc import Sequence

import numpy as np

from appliance.decision.cue import Answer, Observation
from appliance.decision.light import LEAST_PERIOD, LONGEST_BLINK, MOST_PULSES, Pulses
from appliance.iris.constrictions import Constriction, find_constrictions
from appliance.iris.registration import IrisView, register
from appliance.model.challenge_spec import LightChallengeSpec
from appliance.wire.events import Cause

# In seconds.
_COMPARE_EVERY = 0.2  # the iris is compared with its reference view this often
_JUDGE_EVERY = 0.1
_LONGEST_GAP = 0.7  # after this long without a match to that view, the iris counts as another one

_STRAY_DEPTH = 0.8  # a constriction between pulses is a miss if it reaches this share of the smallest answer
_MOST_SAMPLES = 2500  # 20 s at 120 frames a second, which is longer than a presentation's pulses take


class Challenge:
    """Matches a pupil's sizes against the pulses. The caller gives the light's state, so a replay agrees."""

    def __init__(self, spec: LightChallengeSpec) -> None:
        self._spec = spec
        self.wish = Pulses(spec.pulse, LEAST_PERIOD, spec.jitter, through_blinks=True)
        self._pulses: deque[float] = deque(maxlen=MOST_PULSES)  # when each began
        self._sizes: deque[tuple[float, float]] = deque(maxlen=_MOST_SAMPLES)  # with their times
        self._was_lit = True  # a pulse that is already on has no known start
        self._judge_at = self._met_at = self._seen_at = -math.inf
        self._lead = 0

    def progress(self, now: float) -> float:
        return 1.0 if now - self._met_at <= self._spec.lasts else max(self._lead / self._spec.answers, 0.0)

    def forget_answers(self) -> None:
        """Forgets the pupil's sizes, so that every pulse so far counts as a miss."""
        self._sizes.clear()
        self._met_at, self._lead = -math.inf, 0

    def add(self, now: float, is_lit: bool, size: float | None, is_hidden: bool) -> None:
        """Adds one frame.

        An eye that `is_hidden` for longer than a blink loses its answers. Hiding stops the pulses, so an
        attacker could use it to choose their times.
        """
        if not is_hidden:
            self._seen_at = now
        elif now - self._seen_at > LONGEST_BLINK:
            self.forget_answers()
        if is_lit and not self._was_lit:
            self._pulses.append(now)
        self._was_lit = is_lit
        if size is not None:
            self._sizes.append((now, size))
        if now >= self._judge_at and self._pulses and self._sizes:
            self._judge_at = now + _JUDGE_EVERY
            self._lead = _lead(self._pulses, find_constrictions(*np.array(self._sizes).T), self._spec)
            if self._lead >= self._spec.answers:
                self._pulses.clear()
                self.forget_answers()
                self._met_at = now


class LightChallengeCue:
    """Runs the challenge on one iris. If the iris changes, its answers are lost and the misses stay."""

    def __init__(self, spec: LightChallengeSpec) -> None:
        self._challenge = Challenge(spec)
        self._reference: IrisView | None = None
        self._compared_at, self._is_same_iris = -math.inf, False

    def observe(self, seen: Observation) -> Answer:
        now, challenge, size = seen.time, self._challenge, None
        with seen.analysis.timing("life"):
            if (boundaries := seen.analysis.boundaries) and seen.analysis.score is not None:
                may_be_accepted = challenge.progress(now) == 1
                if may_be_accepted or not self._is_same_iris or now - self._compared_at >= _COMPARE_EVERY:
                    self._compare(IrisView(seen.image, boundaries), now)
                size = boundaries.dilation if self._is_same_iris else None
            # Read before this frame is added, so that it is 1 only in a frame whose iris was compared.
            progress = challenge.progress(now) if self._is_same_iris else 0.0
            challenge.add(now, seen.light, size, is_hidden=boundaries is None)
        return Answer(progress=progress, light=challenge.wish, cause=Cause.NO_ANSWER_TO_LIGHT)

    def _compare(self, view: IrisView, now: float) -> None:
        self._is_same_iris = self._reference is not None and register(self._reference, view).same_iris
        if not self._is_same_iris and now - self._compared_at > _LONGEST_GAP:
            self._challenge.forget_answers()
            self._is_same_iris = True
        if self._is_same_iris:
            self._reference, self._compared_at = view, now


def _lead(pulses: Sequence[float], found: Sequence[Constriction], spec: LightChallengeSpec) -> int:
    """The number of answers minus the number of misses, at the reflex delay that gives the best result.

    A miss is a pulse with no answer, or a deep constriction that no pulse explains.
    """
    found = [each for each in found if each.depth >= spec.least_depth and each.time > pulses[0]]
    leads = [-len(pulses)]
    delays = (each.time - pulse for each in found for pulse in pulses)
    for least in (delay for delay in delays if spec.least_delay <= delay <= spec.most_delay):
        most = min(least + spec.delay_spread, spec.most_delay)
        answers = [each for each in found if any(least <= each.time - pulse <= most for pulse in pulses)]
        smallest = min(each.depth for each in answers)
        strays = [each for each in found if each not in answers and each.depth >= _STRAY_DEPTH * smallest]
        # An answer that came late is one miss, and not two.
        leads.append(len(answers) - max(len(pulses) - len(answers), len(strays)))
    return max(leads)
