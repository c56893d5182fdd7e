"""What the methods have in common: an extractor learned from some samples, then a classifier."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from msgspec import Struct

from appliance.analysis.extractors import Extractor
from appliance.analysis.known_answers import with_known_answers
from appliance.core.arrays import Array
from appliance.core.progress import Progress
from appliance.datasets.cache import cache_key
from appliance.datasets.features import FeatureFile
from appliance.datasets.folds import folds_of
from appliance.datasets.samples import Sample, fingerprints_of, labels_of, thinned
from appliance.learning.calibration import threshold_for
from appliance.learning.known_cases import known_cases
from appliance.learning.methods.recipe import Recipe, locator_of
from appliance.learning.targets import MIN_PEOPLE
from appliance.model.classifier import Classifier, Features, Member
from appliance.model.fitted_on import FittedOn
from appliance.model.manifest import ClassifierSpec, CombinerSpec, ExtractorSpec, Kernel
from appliance.model.model import Model
from appliance.model.quality_limits import QualityLimits
from appliance.wire.frame import SIMULATOR

MOST_FITTED = 8000  # rows for an SVM, whose time grows with their square


class Choice(Struct, frozen=True):
    member: str
    kernel: Kernel
    components: int | None
    acer: float  # out of fold


class Calibration(Struct, frozen=True, kw_only=True):
    """On bona fide images of subjects whom the fit that scored them never saw."""

    target_bpcer: float
    threshold: float  # as a margin; the papers' is 0
    stopped: int
    images: int
    subjects: int


class Findings(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What validation showed."""

    choices: list[Choice] = []
    validated_on: str = ""
    accuracy_by_scale: dict[int, float] = {}  # the strongest first
    accuracy_by_ensemble_size: dict[int, float] = {}
    scales: list[int] = []
    calibration: Calibration | None = None


@dataclass(frozen=True)
class Fitted:
    classifier: Classifier
    findings: Findings

    @classmethod
    def of(
        cls, members: Sequence[Member], combiner: CombinerSpec, findings: Findings, **more: Array
    ) -> "Fitted":
        spec = ClassifierSpec(
            members=tuple(member.spec for member in members),
            combiner=combiner,
            threshold=findings.calibration.threshold if findings.calibration else 0.0,
        )
        arrays = {name: array for member in members for name, array in member.arrays.items()}
        return cls(Classifier(spec, arrays | more), findings)


class Method(ABC):
    """One training set's extractor. Each costly step is done when first needed, and kept in `cache`."""

    def __init__(
        self, recipe: Recipe, spec: ExtractorSpec, training: Sequence[Sample], cache: Path, progress: Progress
    ) -> None:
        self._name, self._locator, self._seed = recipe.method, locator_of(recipe), recipe.seed
        self._cache, self._progress, self._can_score = cache, progress, spec.can_score
        self._target_bpcer, self._seen = recipe.target_bpcer, list(training)
        self.training = [sample for sample in training if self.can_score(sample)]
        folds_of(self.training, 2, self._seed)  # too few subjects show now, and not after hours
        self.fitted_on = thinned(self.training, MOST_FITTED, self._seed)

    def can_score(self, sample: Sample) -> bool:
        return self._can_score(sample.found.boundaries)

    @abstractmethod
    def fit(self) -> Fitted: ...

    @abstractmethod
    def model(self, fitted: Fitted) -> Model: ...

    @property
    @abstractmethod
    def _key(self) -> str:
        """A checksum of all that the features depend on."""

    @abstractmethod
    def _sizes(self) -> Mapping[str, int]: ...

    @abstractmethod
    def _start(self) -> Extractor: ...

    @cached_property
    def _file(self) -> FeatureFile:
        return FeatureFile(self._cache / f"{self._key}.features", self._sizes())

    def learn(self) -> None:  # noqa: B027
        """Makes the extractor anew if the cache has lost it. For a model, call this before `fit`."""

    def discard_network(self) -> None:  # noqa: B027
        """Frees the disk of all but the features, which are all that a protocol needs again."""

    def compute(self, samples: Sequence[Sample]) -> FeatureFile:
        if self._file.missing(samples):
            self.learn()
        self._file.complete(samples, self._start, self._progress)
        return self._file

    def features(self, samples: Sequence[Sample]) -> Features:
        return self.compute(samples).of(samples)

    def _calibration(self, samples: Sequence[Sample], margins: Array) -> Calibration | None:
        if self._target_bpcer is None:
            return None
        live = ~labels_of(samples)
        subjects = np.array([sample.group for sample in samples])[live]
        threshold = threshold_for(self._target_bpcer, margins[live], subjects)
        return Calibration(
            target_bpcer=self._target_bpcer,
            threshold=threshold,
            stopped=int((margins[live] >= threshold).sum()),
            images=len(subjects),
            subjects=len(set(subjects)),
        )

    def _training_key(self) -> str:
        return cache_key(
            self._seed,
            self._target_bpcer is None,
            [(each.found.key, each.entry.attack) for each in self.training],
        )

    def _model(self, spec: ExtractorSpec, classifier: Classifier, **parts: object) -> Model:
        live = [sample for sample in self.training if not sample.entry.attack]
        live = [each for each in live if each.found.camera != SIMULATOR] or live
        # Those without a name count as one.
        people = {sample.entry.subject and sample.group for sample in live}
        fitted_on = FittedOn(
            people=len(people),
            frames=len(live),
            real_attack_frames=sum(
                each.entry.attack and each.found.camera != SIMULATOR for each in self.training
            ),
            thin=len(people) < MIN_PEOPLE and all(people),
            frame_sizes=tuple(sorted({sample.found.size for sample in live})),
            cameras=tuple(sorted({sample.found.camera for sample in live if sample.found.camera})),
            method=self._name,
        )
        model = Model(
            "unsaved",
            spec,
            b"",
            classifier,
            QualityLimits(),
            fitted_on,
            {},
            known_cases(0),
            (),
            locator=self._locator,
            fingerprints=fingerprints_of(self._seen),
        )
        self._progress("Computing the known answers", 0, 1)
        return with_known_answers(replace(model, **parts))  # type: ignore[arg-type]
