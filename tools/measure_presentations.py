#!/usr/bin/env python3
"""How often presentations end wrongly, from seeded scripts of per-frame verdicts. No pixels are involved.

The scripts run at 30 frames a second.
"""

from collections.abc import Iterator

import numpy as np

from appliance.core.arrays import Array
from appliance.model.manifest import PresentationRule
from appliance.wire.decision import Decision, Verdict
from tools.scripted_door import ScriptedDoor

PRESENTATIONS = 1000
FPS = 30

_RULE = PresentationRule(needs_life=False, frames_needed=0)


def decisions(script: str, requested: bool = False) -> Iterator[Decision]:
    return ScriptedDoor(_RULE, fps=FPS).play({"door": script}, requested=requested)


def accepted(script: str, requested: bool = False) -> list[int]:
    """The positions of the frames that get in."""
    return [each.sequence - 1 for each in decisions(script, requested) if each.accepted]


def scripts(seed: int = 0) -> dict[str, list[str]]:
    rng = np.random.default_rng(seed)
    held = np.where(_bursts(rng, share=0.05), "b", "a")
    shaken = np.where(np.cumsum(rng.random(held.shape) < 0.1, axis=1) % 2, np.char.upper(held), held)
    # The attack goes on where it left off, so hiding it adds moments and takes no frame away.
    moments = np.where(rng.random(held.shape) < 0.03, rng.integers(1, 45, held.shape), 0)
    hidden = np.char.add(held, np.array(["." * frames for frames in range(45)], object)[moments].astype(str))
    live = np.where(rng.random((PRESENTATIONS, int(0.3 * FPS))) < 0.01, "a", "b")
    scenes = {"attack, held": held, "attack, shaken": shaken, "attack, hidden": hidden, "live, 300 ms": live}
    return {name: ["".join(row) for row in letters.tolist()] for name, letters in scenes.items()}


def _bursts(rng: np.random.Generator, share: float, correlation: float = 0.9, frames: int = 1000) -> Array:
    """Markov chains that are true for `share` of the time, with this correlation between neighbours."""
    states = rng.random((PRESENTATIONS, frames)) < share
    stays = rng.random(states.shape) < correlation
    for frame in range(1, frames):
        states[:, frame] = np.where(stays[:, frame], states[:, frame - 1], states[:, frame])
    return states


def got_in(presentations: list[str], requested: bool) -> int:
    """No script here leaves the view empty for long enough to end an attack, so each stops there."""

    def gets_in(script: str) -> bool:
        states = (each.presentation for each in decisions(script, requested))
        verdicts = (each.verdict for each in states if each and each.verdict is not Verdict.UNDECIDED)
        return next(verdicts, None) is Verdict.BONA_FIDE

    return sum(map(gets_in, presentations))


if __name__ == "__main__":
    print(f"{f'Got in, of {PRESENTATIONS}':<18}streamed  requested")
    for name, presentations in scripts().items():
        print(f"{name:<18}{got_in(presentations, False):>8}{got_in(presentations, True):>11}")
