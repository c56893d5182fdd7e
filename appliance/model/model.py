"""A model in memory."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace

import numpy as np

from appliance.errors import IrispadError
from appliance.model.classifier import Classifier
from appliance.model.extractor import VggExtractor
from appliance.model.manifest import ExtractorSpec, FittedOn, QualityLimits
from appliance.runtime.onnx_runtime import OnnxRunner
from appliance.wire.frame import Array, Image
from appliance.wire.geometry import Boundaries

# OpenCV 4 and 5 interpolate differently, so the same model does not give the very same scores everywhere.
KNOWN_ANSWER_TOLERANCE = 0.05


@dataclass(frozen=True)
class Case:
    """A simulated eye whose score is stored with the model."""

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
    known_scores: Sequence[float]

    def start(self, threads: int = 1) -> VggExtractor:
        """An extractor that has warmed up and proved itself on the known answers. The caller closes it."""
        extractor = self._extractor(threads)
        try:
            scores = _score_cases(extractor, self.classifier, self.cases)
            drift = float(np.abs(np.subtract(scores, self.known_scores)).max())
            if not drift <= KNOWN_ANSWER_TOLERANCE:
                raise IrispadError(f"a score is off by {drift:.2f}")
        except Exception as error:  # parts that do not fit together fail in numpy or in the runtime
            extractor.close()
            raise IrispadError(
                f"model {self.id} fails its known-answer test: {error}",
                "Restore it from a copy, or commission again",
            ) from error
        return extractor

    def refitted(self, classifier: Classifier, fitted_on: FittedOn | None) -> "Model":
        """The same network with another classifier, and the known answers to match. Saving gives it an id."""
        with closing(self._extractor(1)) as extractor:
            scores = _score_cases(extractor, classifier, self.cases)
        return replace(self, id="unsaved", classifier=classifier, fitted_on=fitted_on, known_scores=scores)

    def _extractor(self, threads: int) -> VggExtractor:
        return VggExtractor(self.extractor, OnnxRunner(self.network, threads))


def _score_cases(extractor: VggExtractor, classifier: Classifier, cases: Sequence[Case]) -> list[float]:
    return [float(classifier.scores(extractor.features(case.image, case.boundaries))[0]) for case in cases]
