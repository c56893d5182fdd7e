"""`manifest.json`: everything that can change a decision, besides the weights."""

from typing import Annotated, ClassVar, Literal

from msgspec import Meta, Struct
from msgspec.structs import replace

from appliance.iris.regions import REGIONS, Preprocessing
from appliance.model.typical import Typical
from appliance.wire.decision import Quality, Reason
from appliance.wire.frame import SIMULATOR
from appliance.wire.geometry import Boundaries

FORMAT = 3  # each format so far adds to the one before, so one reader serves them all

_BRIGHT_PUPIL, _PALE_PUPIL = -0.1, 0.2  # pupil contrasts

Kernel = Literal["linear", "rbf", "poly"]  # the polynomial is (gamma x.y + 1) cubed


class _Spec(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, tag_field="kind"):
    """A member of a tagged union."""


class EdgeLocatorSpec(_Spec, frozen=True, kw_only=True, tag="edges"):
    """The paper's: sub-block template matching, then circular edge detection."""

    networks: ClassVar[tuple[str, ...]] = ()


class LearnedLocatorSpec(_Spec, frozen=True, kw_only=True, tag="learned"):
    """`finder.onnx` proposes eyes, `outliner.onnx` outlines and masks each, and edges refine the outlines."""

    networks: ClassVar[tuple[str, ...]] = ("finder", "outliner")

    least_guess: float = -2.0  # the logit that is worth a closer look
    least_eye: float = 0.0  # the outliner's logit that keeps an eye
    least_find: float = 7.5  # the sum of both networks' logits that finds one
    most_error: float = 0.2  # in iris radii: boundaries that it expects to be further off are doubtful


class VggSpec(_Spec, frozen=True, kw_only=True, tag="vgg"):
    """Each region's tensor through its VGG branch in `network.onnx`."""

    preprocessing: Preprocessing
    regions: tuple[str, ...] = REGIONS

    def can_score(self, boundaries: Boundaries | None) -> bool:
        return boundaries is not None


class BsifSpec(_Spec, frozen=True, kw_only=True, tag="bsif"):
    """A histogram of the whole image at each scale, by the banks in `filters.npz`."""

    scales: tuple[int, ...]

    def can_score(self, boundaries: Boundaries | None) -> bool:
        return True


class SvmSpec(_Spec, frozen=True, kw_only=True, tag="svm"):
    """The named feature vectors, concatenated, through z-score and PCA if it has them, and an SVM."""

    name: str  # the prefix of its arrays
    inputs: tuple[str, ...]
    kernel: Kernel = "rbf"
    gamma: float
    intercept: float


class NoveltySpec(_Spec, frozen=True, kw_only=True, tag="novelty"):
    """The log of the squared Mahalanobis distance from bona fide eyes, plus an intercept.

    An SVM knows only the attacks that it was shown. This stops what is far from every live eye.
    """

    name: str
    inputs: tuple[str, ...]
    intercept: float


class SoftmaxSpec(_Spec, frozen=True, kw_only=True, tag="softmax"):
    """A branch's own last layer: its logit for an attack, less that for bona fide."""

    name: str
    inputs: tuple[str, ...]
    intercept: float


class StrictestSpec(_Spec, frozen=True, kw_only=True, tag="strictest"):
    """The member that leans most towards an attack decides."""


class MeanSpec(_Spec, frozen=True, kw_only=True, tag="mean"):
    """The mean of the members' margins."""


class VoteSpec(_Spec, frozen=True, kw_only=True, tag="vote"):
    """The score is the share of members that say attack, so a tie is one."""


LocatorSpec = EdgeLocatorSpec | LearnedLocatorSpec
ExtractorSpec = VggSpec | BsifSpec
MemberSpec = SvmSpec | NoveltySpec | SoftmaxSpec
CombinerSpec = StrictestSpec | MeanSpec | VoteSpec | SvmSpec  # an SVM's inputs are then the members' margins


class ClassifierSpec(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    members: Annotated[tuple[MemberSpec, ...], Meta(min_length=1)]
    combiner: CombinerSpec
    threshold: float  # the combined margin that maps to a score of 0.5


class QualityLimits(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Where we refuse to decide. These are looser than the limits for enrolment."""

    min_iris_radius: float = 45
    min_in_frame: float = 0.8
    min_brightness: float = 0.08
    max_brightness: float = 0.9
    min_pupil_contrast: float = 0.03
    min_usable_area: float = 0.45
    min_sharpness: float = 0.42
    min_sharpness_if_pale: float = 0.0  # blur erases a print's bands, and leaves what a hazy camera would see
    min_texture: float = 0.003
    max_glare: float = 0.08
    max_off_axis: float = 45

    def for_eye(self, quality: Quality) -> "QualityLimits":
        """With the limit on sharpness that its pupil calls for."""
        is_stricter = quality.pupil_contrast < _PALE_PUPIL and self.min_sharpness_if_pale > self.min_sharpness
        return replace(self, min_sharpness=self.min_sharpness_if_pale) if is_stricter else self

    def refusal(self, quality: Quality) -> Reason | None:
        """The first limit broken, with causes before their effects: a white iris has no usable area."""
        within = {
            Reason.TOO_FAR: quality.iris_radius >= self.min_iris_radius,
            Reason.OFF_CENTRE: quality.in_frame >= self.min_in_frame,
            Reason.TOO_DARK: quality.brightness >= self.min_brightness,
            Reason.TOO_BRIGHT: quality.brightness <= self.max_brightness,
            Reason.GLARE: quality.glare <= self.max_glare,
            Reason.OCCLUDED: quality.usable_area >= self.min_usable_area,
            Reason.LOOKING_AWAY: quality.off_axis <= self.max_off_axis,
            Reason.BRIGHT_PUPIL: quality.pupil_contrast >= _BRIGHT_PUPIL,
            Reason.UNCLEAR_BOUNDARIES: quality.pupil_contrast >= self.min_pupil_contrast,
            Reason.OUT_OF_FOCUS: quality.sharpness >= self.for_eye(quality).min_sharpness,
            Reason.NO_TEXTURE: quality.texture >= self.min_texture,
        }
        return next((reason for reason, holds in within.items() if not holds), None)


class PresentationRule(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """How verdicts add up over time."""

    needs_life: bool = True  # off only for a site that cannot give video
    trust_needed: int = 6  # bona fide frames
    trust_seconds: float = 0.15  # of video as well, so that a fast camera does not make trust cheaper
    frames_needed: int = 9  # scored, and so all different: a stuck driver goes round up to eight buffers
    trust_lost: int = 2  # for each attack frame
    suspicion_needed: float = 3.0  # attack frames
    suspicion_forgiven: float = 0.25  # for each bona fide frame, so that stray errors never add up
    camera_gap: float = 0.3  # the most seconds between two scored frames of the same eye
    request_gap: float = 0.5
    empty_view: float = 2.0  # the seconds that end a presentation


class FittedOn(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The user's data that made the model fit to pass eyes."""

    people: int
    frames: int
    real_attack_frames: int
    thin: bool  # fewer people than `commission` asks for
    frame_sizes: tuple[tuple[int, int], ...]  # width, height
    cameras: tuple[str, ...] = ()  # empty where the data did not say
    method: str = "commission"  # or the one that `train` was given
    typical: tuple[Typical, ...] = ()  # of each person, to compare later visitors with

    @property
    def equipment(self) -> str:
        sizes = ", ".join(f"{width}x{height}" for width, height in self.frame_sizes)
        return f"{sizes} from {', '.join(self.cameras)}" if self.cameras else sizes

    @property
    def simulated(self) -> bool:
        return self.cameras == (SIMULATOR,)

    def covers(self, size: tuple[int, int], camera: str | None) -> bool:
        """A source that gives no name may be the real camera, but is never the simulator."""
        unknown = not (self.simulated or (camera and self.cameras))
        return size in self.frame_sizes and (unknown or camera in self.cameras)


class Manifest(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    format: int
    locator: LocatorSpec = EdgeLocatorSpec()
    extractor: ExtractorSpec
    classifier: ClassifierSpec
    quality_limits: QualityLimits
    presentation: PresentationRule = PresentationRule()
    fitted_on: FittedOn | None  # None for the starter model
    known_margins: tuple[float, ...]  # of the cases in `known_answers.npz`
    known_outlines: tuple[float, ...] = ()  # what the locator's networks make of them
    checksums: dict[str, str]  # SHA-256 by file name
