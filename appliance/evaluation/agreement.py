"""Whether another back end or precision scores as the float32 graph does on ONNX Runtime."""

import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass

import numpy as np

from appliance.errors import IrispadError
from appliance.fitting.material import Subject, survey
from appliance.model.extractor import inputs_of
from appliance.model.model import Model
from appliance.runtime.choice import CPU
from appliance.runtime.onnx_runtime import OnnxRunner
from appliance.runtime.runner import Runner
from appliance.simulation.attacks import RENDERERS
from appliance.simulation.camera import vary
from appliance.simulation.population import stranger
from appliance.simulation.shot import Shot
from appliance.simulation.streams import Stream
from appliance.wire.frame import Array

MOST_DRIFT = 0.05  # of a score
_TIE = 0.01  # a score this near the threshold may fall on either side

Tensors = dict[str, Array]


@dataclass(frozen=True)
class Scored:
    scores: Array
    median_ms: float

    @classmethod
    def by(cls, runner: Runner, model: Model, cases: Sequence[Tensors]) -> "Scored":
        scores, times = [], []
        for tensors in cases:
            start = time.perf_counter()
            features = runner.run(tensors)
            times.append(1000 * (time.perf_counter() - start))
            scores.append(model.classifier.scores(features)[0])
        return cls(np.array(scores), float(np.median(times)))

    @classmethod
    def on_cpu(cls, model: Model, cases: Sequence[Tensors]) -> "Scored":
        with closing(OnnxRunner(model.network, CPU.threads)) as runner:
            return cls.by(runner, model, cases)


@dataclass(frozen=True)
class Agreement:
    reference: Scored
    other: Scored

    @property
    def drift(self) -> Array:
        return np.abs(self.other.scores - self.reference.scores)

    @property
    def changed(self) -> Array:
        return (self.other.scores < 0.5) != (self.reference.scores < 0.5)

    @property
    def holds(self) -> bool:
        tied = np.abs(self.reference.scores - 0.5) <= _TIE
        return bool((self.drift <= MOST_DRIFT).all() and not (self.changed & ~tied).any())

    def __str__(self) -> str:
        return (
            f"score difference mean {self.drift.mean():.4f}, max {self.drift.max():.4f}; "
            f"{self.changed.sum()} of {len(self.drift)} verdicts changed"
        )


def simulated_shots(count: int) -> list[Shot]:
    return [stranger(Stream.AGREEMENT.rng(0, index)).close_up() for index in range(count)]


def usable_shots(subjects: Sequence[Subject], model: Model, count: int) -> list[Shot]:
    """Up to about `count` varied frames of the user's."""
    rng, each = np.random.default_rng(0), max(count // max(len(subjects), 1), 1)
    chosen = subjects[:: len(subjects) // count + 1]
    if shots := [shot for subject in chosen for shot in survey(subject, model.quality_limits, each, rng)[1]]:
        return shots
    raise IrispadError("no frame of the calibration material shows a usable eye")


def cases_from(shots: Sequence[Shot], model: Model) -> list[Tensors]:
    """Each shot, and a degraded attack rendered onto it, because those come nearest to the threshold."""
    rng, renderers = Stream.AGREEMENT.rng(0), list(RENDERERS.values())

    def pairs() -> Iterator[Shot]:
        for index, shot in enumerate(shots):
            yield from (shot, vary(renderers[index % len(renderers)](shot, rng), rng))

    return [inputs_of(model.extractor, shot.image, shot.boundaries) for shot in pairs()]
