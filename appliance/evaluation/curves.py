"""The trade-off between APCER and BPCER."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from appliance.core.arrays import Array
from appliance.evaluation.trials import Trial

SILENT = 2.0  # the rank of no response: above every score, so it is stopped at every threshold


@dataclass(frozen=True)
class Curve:
    """Both error rates at every threshold, from one that stops everything to one that stops nothing."""

    apcer: Array  # the thresholds run along the last axis, so one Curve can hold many
    bpcer: Array

    @classmethod
    def of(cls, live: Sequence[Trial], attacks: Sequence[Trial]) -> "Curve":
        attack = np.arange(len(live) + len(attacks)) >= len(live)
        step = steps_of(ranks_of([*live, *attacks]), attack)
        return cls.of_counts(*(np.bincount(step, side) for side in (~attack, attack)))

    @classmethod
    def of_counts(cls, live: Array, attacks: Array) -> "Curve":
        """From how many of each class are on each step, the lowest first."""
        lives, fakes = (np.insert(np.cumsum(side, axis=-1), 0, 0, axis=-1) for side in (live, attacks))
        return cls(fakes / fakes[..., -1:], 1 - lives / lives[..., -1:])

    @property
    def auroc(self) -> Array:
        return 1 - (np.diff(self.apcer) * (self.bpcer[..., 1:] + self.bpcer[..., :-1])).sum(axis=-1) / 2

    @property
    def eer(self) -> Array:
        """Between the two thresholds where the rates cross."""
        after = (self.apcer >= self.bpcer).argmax(axis=-1)[..., None]
        (apcer0, apcer1), (bpcer0, bpcer1) = (
            [np.take_along_axis(rate, at, axis=-1)[..., 0] for at in (after - 1, after)]
            for rate in (self.apcer, self.bpcer)
        )
        before, beyond = bpcer0 - apcer0, apcer1 - bpcer1
        return apcer1 - (apcer1 - apcer0) * beyond / (before + beyond)


def ranks_of(trials: Sequence[Trial]) -> Array:
    return np.array([SILENT if trial.score is None else trial.score for trial in trials])


def steps_of(ranks: Array, attack: Array) -> Array:
    """Each trial's step on the curve. Neighbouring scores of one class lie on one line, and share a step."""
    level = np.unique(ranks, return_inverse=True)[1]
    share = np.bincount(level, attack) / np.bincount(level)  # of attacks
    same_line = (share[1:] == share[:-1]) & np.isin(share[1:], (0, 1))
    return np.insert(np.cumsum(~same_line), 0, 0)[level]
