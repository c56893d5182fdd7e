"""A model in memory."""

import shlex
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from appliance.errors import IrispadError
from appliance.model.classifier import Classifier
from appliance.model.extractor import VggExtractor
from appliance.model.manifest import ExtractorSpec, FittedOn, QualityLimits
from appliance.runtime.choice import AUTO, RuntimeSettings, open_runner
from appliance.runtime.onnx_runtime import OnnxRunner
from appliance.wire.frame import Array, Image
from appliance.wire.geometry import Boundaries

# In margins, which unlike scores do not saturate. OpenCV 4 and 5 interpolate differently, and FP16 rounds.
KNOWN_ANSWER_TOLERANCE = 0.1


@dataclass(frozen=True)
class Case:
    """A simulated eye whose margin is stored with the model."""

    image: Image
    boundaries: Boundaries


@dataclass(frozen=True)
class Model:
    id: str
    extractor: ExtractorSpec
    network: bytes
    classifier: Classifier
    quality_limits: QualityLimits
    fitted_on: FittedOn | None
    reference: Mapping[str, Array]  # simulated features, which `commission` fits on beside the site's
    cases: Sequence[Case]
    known_margins: Sequence[float]
    folder: Path | None = None

    def start(self, runtime: RuntimeSettings = AUTO) -> VggExtractor:
        """An extractor that has warmed up and proved itself on the known answers. The caller closes it."""
        folder = shlex.quote(str(self.folder or "MODEL"))
        rebuild = f"Run `irispad build-engine {folder} --precision {runtime.precision}`"
        extractor = VggExtractor(self.extractor, *open_runner(self.network, runtime, rebuild))
        with ExitStack() as stack:
            stack.callback(extractor.close)
            if fault := self.known_answer_fault(extractor):
                raise IrispadError(
                    fault, "Commission again" if isinstance(extractor.runner, OnnxRunner) else rebuild
                )
            stack.pop_all()
        return extractor

    def known_answer_fault(self, extractor: VggExtractor) -> str | None:
        try:
            drift = np.abs(np.subtract(self._margins(extractor, self.classifier), self.known_margins)).max()
            fault = None if drift <= KNOWN_ANSWER_TOLERANCE else f"a margin is off by {drift:.2f}"
        except Exception as error:  # parts that do not fit together fail in numpy or in the runtime
            fault = str(error)
        return fault and f"model {self.id} fails its known-answer test on {extractor.runner.name}: {fault}"

    def refitted(self, classifier: Classifier, fitted_on: FittedOn | None) -> "Model":
        """The same network with another classifier, and the known answers to match. Saving gives it an id."""
        with closing(VggExtractor(self.extractor, OnnxRunner(self.network))) as extractor:
            margins = self._margins(extractor, classifier)
        return replace(
            self, id="unsaved", classifier=classifier, fitted_on=fitted_on, known_margins=margins, folder=None
        )

    def _margins(self, extractor: VggExtractor, classifier: Classifier) -> list[float]:
        return [
            float(classifier.margins(extractor.features(case.image, case.boundaries))[0])
            for case in self.cases
        ]
