"""`manifest.json`: everything that can change a decision, besides the weights."""

from typing import Annotated, ClassVar, Literal

from msgspec import Meta, Struct

from appliance.iris.regions import REGIONS, Preprocessing
from appliance.model.cues import DEFAULT_CUES, CueSpec
from appliance.model.fitted_on import FittedOn
from appliance.model.quality_limits import QualityLimits
from appliance.model.spec import Spec
from appliance.wire.geometry import Boundaries

FORMAT = 4  # each format so far adds to the one before, so one reader serves them all

Kernel = Literal["linear", "rbf", "poly"]  # the polynomial is (gamma x.y + 1) cubed


class EdgeLocatorSpec(Spec, frozen=True, kw_only=True, tag="edges"):
    """The paper's locator: sub-block template matching, then circular edge detection."""

    networks: ClassVar[tuple[str, ...]] = ()


class LearnedLocatorSpec(Spec, frozen=True, kw_only=True, tag="learned"):
    """`finder.onnx` proposes eyes, `outliner.onnx` outlines and masks each, and edges refine the outlines."""

    networks: ClassVar[tuple[str, ...]] = ("finder", "outliner")

    least_guess: float = -2.0  # the logit that is worth a closer look
    least_eye: float = 0.0  # the outliner's logit that keeps an eye
    least_find: float = 7.5  # the sum of both networks' logits that finds one
    most_error: float = 0.2  # in iris radii: boundaries that it expects to be further off are doubtful


class VggSpec(Spec, frozen=True, kw_only=True, tag="vgg"):
    """Each region's tensor through its VGG branch in `network.onnx`."""

    preprocessing: Preprocessing
    regions: tuple[str, ...] = REGIONS

    def can_score(self, boundaries: Boundaries | None) -> bool:
        return boundaries is not None


class BsifSpec(Spec, frozen=True, kw_only=True, tag="bsif"):
    """A histogram of the whole image at each scale, by the banks in `filters.npz`."""

    scales: tuple[int, ...]

    def can_score(self, boundaries: Boundaries | None) -> bool:
        return True


class SvmSpec(Spec, frozen=True, kw_only=True, tag="svm"):
    """The named feature vectors, concatenated, through z-score and PCA if it has them, and an SVM."""

    name: str  # the prefix of its arrays
    inputs: tuple[str, ...]
    kernel: Kernel = "rbf"
    gamma: float
    intercept: float


class NoveltySpec(Spec, frozen=True, kw_only=True, tag="novelty"):
    """The log of the squared Mahalanobis distance from bona fide eyes, plus an intercept.

    An SVM knows only the attacks that it was shown. This stops what is far from every live eye.
    """

    name: str
    inputs: tuple[str, ...]
    intercept: float


class SoftmaxSpec(Spec, frozen=True, kw_only=True, tag="softmax"):
    """A branch's own last layer: its logit for an attack, less that for bona fide."""

    name: str
    inputs: tuple[str, ...]
    intercept: float


class StrictestSpec(Spec, frozen=True, kw_only=True, tag="strictest"):
    """The member that leans most towards an attack decides."""


class MeanSpec(Spec, frozen=True, kw_only=True, tag="mean"):
    """The mean of the members' margins."""


class VoteSpec(Spec, frozen=True, kw_only=True, tag="vote"):
    """The score is the share of members that say attack, so a tie counts as an attack."""


LocatorSpec = EdgeLocatorSpec | LearnedLocatorSpec
ExtractorSpec = VggSpec | BsifSpec
MemberSpec = SvmSpec | NoveltySpec | SoftmaxSpec
CombinerSpec = StrictestSpec | MeanSpec | VoteSpec | SvmSpec  # an SVM's inputs are then the members' margins


class ClassifierSpec(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    members: Annotated[tuple[MemberSpec, ...], Meta(min_length=1)]
    combiner: CombinerSpec
    threshold: float  # the combined margin that maps to a score of 0.5


class PresentationRule(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """How verdicts add up over time."""

    needs_life: bool = True  # off only for a site that cannot give video
    trust_needed: int = 6  # bona fide frames
    # Trust also needs this much video, so that a fast camera does not earn it sooner.
    trust_seconds: float = 0.15
    # Scored frames, which all differ: a stuck driver cycles through up to eight buffers.
    frames_needed: int = 9
    trust_lost: int = 2  # for each attack frame
    suspicion_needed: float = 3.0  # attack frames
    suspicion_forgiven: float = 0.25  # for each bona fide frame, so that stray errors never add up
    camera_gap: float = 0.3  # the most seconds between two scored frames of the same eye
    request_gap: float = 0.5
    empty_view: float = 2.0  # seconds of empty view that end a presentation

    def longest_gap(self, requested: bool) -> float:
        return self.request_gap if requested else self.camera_gap


class Manifest(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    format: int
    locator: LocatorSpec = EdgeLocatorSpec()
    extractor: ExtractorSpec
    classifier: ClassifierSpec
    quality_limits: QualityLimits
    presentation: PresentationRule = PresentationRule()
    cues: tuple[CueSpec, ...] = DEFAULT_CUES
    fitted_on: FittedOn | None  # None for the starter model
    known_margins: tuple[float, ...]  # of the cases in `known_answers.npz`
    known_outlines: tuple[float, ...] = ()  # what the locator's networks make of them
    checksums: dict[str, str]  # SHA-256 by file name
