"""Whether a model's engines compute on this GPU what its networks do on ONNX Runtime."""

import time
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from appliance.analysis.extractors import VggExtractor
from appliance.analysis.known_answers import OUTLINE_TOLERANCE, known_answer_fault, known_outline_fault
from appliance.analysis.learned_locator import LearnedLocator
from appliance.analysis.locators import Locator, open_locator
from appliance.core.arrays import Array
from appliance.evaluation.agreement import MOST_DRIFT, Agreement, RegionCases, Scored, with_attacks
from appliance.model.manifest import LearnedLocatorSpec, VggSpec
from appliance.model.model import Model
from appliance.runtime.engine_cache import CachedEngine
from appliance.runtime.gpu import Gpu
from appliance.runtime.runner import Precision
from appliance.runtime.tensorrt_runner import TensorRtRunner
from appliance.simulation.labelled import LabelledImage


@dataclass(frozen=True)
class Proof:
    """How one stage, the network or the locator, compares on the two back ends."""

    stage: str
    finding: str
    tensorrt_ms: float
    onnxruntime_ms: float
    fault: str | None


@dataclass(frozen=True)
class Engines:
    """An engine for each of a model's networks."""

    model: Model
    gpu: Gpu
    places: Mapping[str, CachedEngine]
    drafts: Mapping[str, Path] = field(default_factory=dict)  # to run in place of what is installed

    @classmethod
    def of(cls, model: Model, gpu: Gpu, precision: Precision) -> "Engines":
        places = {
            name: CachedEngine.of(network, gpu, model.precision_of(name, precision))
            for name, network in model.networks.items()
        }
        return cls(model, gpu, places)

    def prove(self, images: Sequence[LabelledImage]) -> list[Proof]:
        """On these images, an attack rendered onto each, and the model's known answers."""
        cases, proofs = with_attacks(images), []
        if isinstance(self.model.extractor, VggSpec):
            proofs.append(self._prove_network(self.model.extractor, RegionCases(self.model, cases)))
        if isinstance(self.model.locator.spec, LearnedLocatorSpec):
            proofs.append(self._prove_locator(self.model.locator.spec, cases))
        return proofs

    def _prove_network(self, spec: VggSpec, cases: RegionCases) -> Proof:
        reference = Scored.on_cpu(self.model, cases)  # first, since a Jetson's GPU takes from the same memory
        with self._running("network") as runner:
            ours = Scored.by(runner, self.model, cases)
            fault = known_answer_fault(self.model, VggExtractor(spec, runner))
        agreement = Agreement(reference, ours)
        if not agreement.holds:
            fault = f"it changes a verdict, or a score by more than {MOST_DRIFT}"
        return Proof("network", str(agreement), ours.median_ms, reference.median_ms, fault)

    def _prove_locator(self, spec: LearnedLocatorSpec, cases: Sequence[LabelledImage]) -> Proof:
        with closing(open_locator(self.model.locator)) as on_cpu:
            reference, reference_ms = _answers(on_cpu, cases)
        with ExitStack() as stack:
            locator = LearnedLocator(
                spec, *(stack.enter_context(self._running(name)) for name in spec.networks)
            )
            ours, our_ms = _answers(locator, cases)
            fault = known_outline_fault(self.model, locator)
        drift = np.abs(ours - reference)
        if not (drift <= OUTLINE_TOLERANCE).all():
            fault = f"it moves an outline by more than {OUTLINE_TOLERANCE} of the iris's radius"
        finding = f"outline difference mean {drift.mean():.4f}, max {drift.max():.4f}, on {len(cases)} eyes"
        return Proof("locator", finding, our_ms, reference_ms, fault)

    def _running(self, name: str) -> AbstractContextManager[TensorRtRunner]:
        place, draft = self.places[name], self.drafts.get(name)
        if not draft:
            place.check_present()
        return closing(TensorRtRunner(self.gpu, place.read(draft), f"tensorrt {place.precision}"))


def _answers(locator: Locator, cases: Sequence[LabelledImage]) -> tuple[Array, float]:
    """With the median time for one eye, in milliseconds."""
    answers, times = [], []
    for case in cases:
        start = time.perf_counter()
        answers.append(locator.answers(case.image, case.boundaries.iris))
        times.append(1000 * (time.perf_counter() - start))
    return np.array(answers), float(np.median(times))
