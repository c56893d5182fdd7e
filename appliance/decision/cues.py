"""Runs the cues that a model lists."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from appliance.analysis.findings import Analysis
from appliance.decision.challenge import LightChallengeCue
from appliance.decision.cue import Answer, Cue, Observation
from appliance.decision.life import LifeCue
from appliance.decision.repeats import RepeatsCue
from appliance.model.challenge_spec import LightChallengeSpec
from appliance.model.cues import CueSpec, RepeatsSpec
from appliance.model.life_spec import LifeSpec
from appliance.model.model import Model
from appliance.wire.decision import Reason

_CUES: dict[type[CueSpec], Callable[[Any], Cue]] = {
    RepeatsSpec: RepeatsCue,
    LifeSpec: LifeCue,
    LightChallengeSpec: LightChallengeCue,
}


class Cues:
    """The cues of one presentation."""

    def __init__(self, model: Model) -> None:
        needs_life = model.presentation.needs_life
        specs = [spec for spec in model.cues if needs_life or isinstance(spec, RepeatsSpec)]
        self._cues = [_CUES[type(spec)](spec) for spec in specs]
        self.proofs: list[Answer] = []  # the latest answers of the cues that ask for a proof of life

    @property
    def progress(self) -> float:
        return min((each.progress or 0.0 for each in self.proofs), default=0.0)

    @property
    def unsatisfied(self) -> Answer | None:
        """The answer of the last unsatisfied cue, in the manifest's order. It gives the outcome's cause."""
        return next((each for each in reversed(self.proofs) if each.progress != 1), None)

    def observe(self, seen: Observation) -> Analysis:
        """Returns the frame's analysis, without its score if a cue has vetoed it."""
        if seen.analysis.reason is Reason.ERROR:
            return seen.analysis
        self.proofs = []
        try:
            for cue in self._cues:
                answer = cue.observe(seen)
                if answer.veto:
                    seen = seen._replace(analysis=replace(seen.analysis, reason=answer.veto, score=None))
                if answer.progress is not None:
                    self.proofs.append(answer)
        except Exception as error:  # as in the Analyser: the eye does not pass, and the stream goes on
            self.proofs = []
            return replace(seen.analysis, reason=Reason.ERROR, score=None, detail=repr(error)[:300])
        return seen.analysis
