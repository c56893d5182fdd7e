"""A model in memory."""

import hashlib
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from msgspec import structs

from appliance.core.arrays import Array, Image
from appliance.model.challenge_spec import LightChallengeSpec
from appliance.model.classifier import Classifier
from appliance.model.cues import DEFAULT_CUES, CueSpec
from appliance.model.fingerprints import Fingerprints
from appliance.model.fitted_on import FittedOn
from appliance.model.manifest import EdgeLocatorSpec, ExtractorSpec, LocatorSpec, PresentationRule
from appliance.model.quality_limits import QualityLimits
from appliance.runtime.runner import Precision
from appliance.wire.decision import Reason
from appliance.wire.frame import Frame
from appliance.wire.geometry import Boundaries


@dataclass(frozen=True)
class Case:
    """A simulated eye whose margin is stored with the model."""

    image: Image
    boundaries: Boundaries


@dataclass(frozen=True, repr=False)
class LocatorModel:
    spec: LocatorSpec = field(default_factory=EdgeLocatorSpec)
    graphs: tuple[bytes, ...] = ()  # of the networks that the spec names

    def __repr__(self) -> str:
        """Caches are keyed by this."""
        return f"{self.spec} {[hashlib.sha256(graph).hexdigest()[:16] for graph in self.graphs]}"

    @property
    def networks(self) -> dict[str, bytes]:
        return dict(zip(self.spec.networks, self.graphs, strict=True))

    @staticmethod
    def precision(asked: Precision) -> Precision:
        """Eight bits are too few for an outline."""
        return "fp16" if asked == "int8" else asked


@dataclass(frozen=True)
class Model:
    id: str
    extractor: ExtractorSpec
    network: bytes  # empty for BSIF
    classifier: Classifier
    quality_limits: QualityLimits
    fitted_on: FittedOn | None
    reference: Mapping[str, Array]  # features that `commission` fits on beside the site's
    cases: Sequence[Case]
    known_margins: Sequence[float]
    filters: Mapping[int, Array] = field(default_factory=dict)  # BSIF's banks, by scale
    fingerprints: Fingerprints | None = None  # None in format 1
    locator: LocatorModel = field(default_factory=LocatorModel)
    known_outlines: Sequence[float] = ()
    presentation: PresentationRule = field(default_factory=PresentationRule)
    cues: tuple[CueSpec, ...] = DEFAULT_CUES
    folder: Path | None = None

    def needing_life(self, needs_life: bool) -> "Model":
        return replace(self, presentation=structs.replace(self.presentation, needs_life=needs_life))

    def with_light_challenge(self) -> "Model":
        return self if self.has_light_challenge else replace(self, cues=(*self.cues, LightChallengeSpec()))

    def without_light_challenge(self) -> "Model":
        return replace(self, cues=tuple(cue for cue in self.cues if not isinstance(cue, LightChallengeSpec)))

    @property
    def has_light_challenge(self) -> bool:
        return any(isinstance(cue, LightChallengeSpec) for cue in self.cues)

    def unfitted_for(self, frame: Frame) -> Reason | None:
        """Why the model cannot pass any eye in this frame, or None if it can."""
        if self.fitted_on is None:
            return Reason.NOT_COMMISSIONED
        if frame.live and not self.fitted_on.covers((frame.width, frame.height), frame.camera):
            return Reason.CAMERA_CHANGED
        return None

    @property
    def networks(self) -> dict[str, bytes]:
        """Every ONNX graph that it runs, by name."""
        return ({"network": self.network} if self.network else {}) | self.locator.networks

    def precision_of(self, name: str, asked: Precision) -> Precision:
        return self.locator.precision(asked) if name in self.locator.networks else asked

    def how_to_build(self, precision: Precision) -> str:
        folder = shlex.quote(str(self.folder or "MODEL"))
        return f"Run `irispad build-engine {folder} --precision {precision}`"
