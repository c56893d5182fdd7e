"""Whether another back end or precision scores as the float32 graph does on ONNX Runtime."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass

import numpy as np

from appliance.analysis.extractors import Tensors, region_inputs
from appliance.analysis.inspector import Inspector
from appliance.analysis.locators import open_locator
from appliance.core.arrays import Array
from appliance.errors import IrispadError
from appliance.evaluation.trials import THRESHOLD
from appliance.learning.commissioning.data import Subject, survey
from appliance.model.manifest import VggSpec
from appliance.model.model import Model
from appliance.runtime.choice import CPU
from appliance.runtime.network import InPlaceRunner, Network
from appliance.runtime.precision import with_precision
from appliance.runtime.runner import Precision, Runner
from appliance.simulation.attacks import RENDERERS
from appliance.simulation.labelled import LabelledImage
from appliance.simulation.population import stranger
from appliance.simulation.streams import Stream
from appliance.simulation.variation import vary

MOST_DRIFT = 0.05  # of a score
_TIE = 0.01  # a score this near the threshold may fall on either side

Cases = Iterable[Tensors]  # which can be gone through again and again


@dataclass(frozen=True)
class Scored:
    scores: Array
    median_ms: float

    @classmethod
    def by(cls, runner: Runner, model: Model, cases: Cases) -> "Scored":
        return cls._of(model, *_timed(runner, cases))

    @classmethod
    def on_cpu(
        cls, model: Model, cases: Cases, precision: Precision = "fp32", calibration: Cases = ()
    ) -> "Scored":
        """A large network runs part by part, as its engine is built."""
        features: list[Tensors] = [{} for _ in cases]
        times = np.zeros(len(features))
        for part in Network.read(model.network).parts():
            converted = with_precision(part, precision, calibration)
            with closing(InPlaceRunner(converted, CPU.threads, optimise=precision == "fp32")) as runner:
                outputs, part_times = _timed(runner, cases)
            features, times = [a | b for a, b in zip(features, outputs, strict=True)], times + part_times
        return cls._of(model, features, times)

    @classmethod
    def _of(cls, model: Model, features: Sequence[Tensors], times: Array) -> "Scored":
        return cls(np.array([model.classifier.scores(each)[0] for each in features]), float(np.median(times)))


def _timed(runner: Runner, cases: Cases) -> tuple[list[Tensors], Array]:
    outputs, times = [], []
    for tensors in cases:
        start = time.perf_counter()
        outputs.append(runner.run(tensors))
        times.append(1000 * (time.perf_counter() - start))
    return outputs, np.array(times)


@dataclass(frozen=True)
class Agreement:
    reference: Scored
    other: Scored

    @property
    def drift(self) -> Array:
        return np.abs(self.other.scores - self.reference.scores)

    @property
    def changed(self) -> Array:
        return (self.other.scores < THRESHOLD) != (self.reference.scores < THRESHOLD)

    @property
    def holds(self) -> bool:
        tied = np.abs(self.reference.scores - THRESHOLD) <= _TIE
        return bool((self.drift <= MOST_DRIFT).all() and not (self.changed & ~tied).any())

    def __str__(self) -> str:
        return (
            f"score difference mean {self.drift.mean():.4f}, max {self.drift.max():.4f}; "
            f"{self.changed.sum()} of {len(self.drift)} verdicts changed"
        )


def vgg_of(model: Model) -> VggSpec:
    if not isinstance(model.extractor, VggSpec):
        raise IrispadError(f"model {model.id} has no network")
    return model.extractor


def simulated_images(count: int) -> list[LabelledImage]:
    return [stranger(Stream.AGREEMENT.rng(0, index)).close_up() for index in range(count)]


def usable_images(subjects: Sequence[Subject], model: Model, count: int) -> list[LabelledImage]:
    """Up to about `count` varied frames of the user's."""
    rng, each = np.random.default_rng(0), max(count // max(len(subjects), 1), 1)
    inspector = Inspector(open_locator(model.locator), model.quality_limits)
    chosen = subjects[:: len(subjects) // count + 1]
    if labelled_images := [
        labelled for subject in chosen for labelled in survey(subject, inspector, each, rng)[1]
    ]:
        return labelled_images
    raise IrispadError("no frame of the calibration data shows a usable eye")


def with_attacks(labelled_images: Sequence[LabelledImage]) -> list[LabelledImage]:
    """Each image, and a degraded attack rendered onto it, because those come nearest to the threshold."""
    rng, renderers = Stream.AGREEMENT.rng(0), list(RENDERERS.values())
    return [
        each
        for index, labelled in enumerate(labelled_images)
        for each in (labelled, vary(renderers[index % len(renderers)](labelled, rng), rng))
    ]


@dataclass(frozen=True)
class RegionCases:
    """The regions are cut as they are needed, since the paper's take six times an image's memory."""

    model: Model
    images: Sequence[LabelledImage]

    def __iter__(self) -> Iterator[Tensors]:
        return (region_inputs(vgg_of(self.model), each.image, each.boundaries) for each in self.images)
