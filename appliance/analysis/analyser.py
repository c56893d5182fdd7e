"""The one path from pixels to a score. It keeps nothing from frame to frame."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial

from appliance.analysis.extractors import Tensors, open_extractor
from appliance.analysis.findings import Analysis
from appliance.analysis.known_answers import known_answer_fault, known_outline_fault
from appliance.analysis.locators import Locator, Tracker, open_locator
from appliance.analysis.sighting import Sighting
from appliance.core.arrays import Image
from appliance.core.threads import side_by_side
from appliance.errors import BackendError, IrispadError
from appliance.iris import quality
from appliance.model.classifier import Features
from appliance.model.manifest import QualityLimits
from appliance.model.model import Model
from appliance.runtime.choice import AUTO, RuntimeSettings, is_small
from appliance.wire.decision import Quality, Reason
from appliance.wire.geometry import Boundaries

Meanwhile = Callable[[Analysis], None]


@dataclass(frozen=True)
class Inspector:
    """The Analyser's first half: boundaries and quality. Training needs it before there is a model."""

    locator: Locator
    limits: QualityLimits

    def inspect(
        self, image: Image, given: Boundaries | None = None, tracker: Tracker | None = None
    ) -> Analysis:
        self.measure(image, analysis := self.locate(image, given, tracker))
        return analysis

    def locate(
        self, image: Image, given: Boundaries | None = None, tracker: Tracker | None = None
    ) -> Analysis:
        """One eye: the one that is given, or else followed, or else clearest."""
        if given and not given.fit(image.shape[1], image.shape[0]):
            return Analysis(reason=Reason.BAD_BOUNDARIES)
        search = Analysis()
        if given:
            with search.timing("quality"):
                sighting = self.locator.look(image, given)
            # Inside too large a circle, a lens is too small a part of the regions to be noticed.
            return _sighted(sighting, search, Reason.BAD_BOUNDARIES)
        with search.timing("locate"):
            found = tracker.follow(image) if tracker else next(iter(self.locator.find(image)), None)
        return _sighted(found, search)

    def locate_each(self, image: Image) -> list[Analysis]:
        """One for each eye, clearest first, or one that says that there is none."""
        search = Analysis()
        with search.timing("locate"):
            found = self.locator.find(image)
        return [_sighted(each, search) for each in found] or [_sighted(None, search)]

    def measure(self, image: Image, analysis: Analysis) -> None:
        """Adds the quality and the mask of an eye that was located, and the limit that it breaks."""
        if not (boundaries := analysis.boundaries):
            return
        with analysis.timing("quality"):
            analysis.quality = quality.measure(image, boundaries, analysis.cover)
            analysis.mask = analysis.cover.mask(boundaries.ellipses[1]) if analysis.cover else None
        if analysis.reason is not Reason.BAD_BOUNDARIES:
            analysis.reason = self.limits.refusal(analysis.quality) or analysis.reason

    def quality(self, image: Image, boundaries: Boundaries) -> tuple[Quality, Reason | None]:
        """Inside boundaries that are known to be right. Also gives the limit that it breaks."""
        measured = quality.measure(image, boundaries, self.locator.look(image, boundaries).cover)
        return measured, self.limits.refusal(measured)


def _sighted(
    sighting: Sighting | None, search: Analysis, doubt: Reason = Reason.UNCLEAR_BOUNDARIES
) -> Analysis:
    if sighting is None:
        return Analysis(reason=Reason.NO_IRIS, timings=search.timings)
    reason = doubt if sighting.doubtful else None
    return Analysis(sighting.boundaries, sighting.cover, reason=reason, timings=dict(search.timings))


class Analyser:
    """A model at work. It starts only if it gives its known answers, and the caller closes it."""

    def __init__(self, model: Model, settings: RuntimeSettings = AUTO) -> None:
        self.model = model
        self.failure: BackendError | None = None  # once set, no frame gets a score
        self._may_overlap = settings.threads > 1 and is_small(model.network)
        how_to_build = model.how_to_build(settings.precision)
        with ExitStack() as stack:
            self.extractor, self.why_runtime = open_extractor(model, settings)
            stack.callback(self.extractor.close)
            locator = stack.enter_context(closing(open_locator(model.locator, settings, how_to_build)))
            self.inspector = Inspector(locator, model.quality_limits)
            if fault := known_answer_fault(model, self.extractor) or known_outline_fault(model, locator):
                raise IrispadError(
                    fault, how_to_build if self.extractor.runner.on_gpu else "Fit the model again"
                )
            self._opened = stack.pop_all()

    def __enter__(self) -> "Analyser":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._opened.close()

    @property
    def runtime(self) -> str:
        return self.extractor.runner.name

    def analyse(
        self,
        image: Image,
        given: Boundaries | None = None,
        tracker: Tracker | None = None,
        meanwhile: Meanwhile | None = None,
        *,
        quality_gate: bool = True,
    ) -> Analysis:
        """It never raises. Without the `quality_gate` it scores whatever it can, as the papers do.

        A caller that expects a usable eye gives work for the `meanwhile`. A small network then starts before
        the quality is known, and a second thread measures that and, for a usable eye, does the work.
        """
        locate = self.inspector.locate
        return self._analyse(image, lambda: [locate(image, given, tracker)], quality_gate, meanwhile)[0]

    def analyse_each(self, image: Image, *, quality_gate: bool = True) -> list[Analysis]:
        """The same for each eye in the picture, clearest first."""
        return self._analyse(image, lambda: self.inspector.locate_each(image), quality_gate)

    def _analyse(
        self,
        image: Image,
        locate: Callable[[], list[Analysis]],
        quality_gate: bool,
        meanwhile: Meanwhile | None = None,
    ) -> list[Analysis]:
        analyses = [Analysis()]
        try:
            analyses = locate()
            for analysis in analyses:
                self._score(image, analysis, quality_gate, meanwhile if self._may_overlap else None)
        except Exception as error:  # whatever it was, no eye passes and the stream goes on
            for analysis in analyses:
                analysis.score, analysis.reason = None, Reason.ERROR
                analysis.detail = f"{type(error).__name__}: {error}"[:300]
            if isinstance(error, BackendError):
                self.failure = self.failure or error
        return analyses

    def _score(
        self, image: Image, analysis: Analysis, quality_gate: bool, meanwhile: Meanwhile | None
    ) -> None:
        def vet() -> None:
            self.inspector.measure(image, analysis)
            if not quality_gate and self.model.extractor.can_score(analysis.boundaries):
                analysis.reason = None
            if meanwhile and analysis.reason is None:
                meanwhile(analysis)

        features = None
        if meanwhile and analysis.reason is None:
            features = side_by_side(partial(self._infer, self._prepare(image, analysis), analysis), vet)
        else:
            vet()
        if analysis.reason is not None:
            return
        if features is None:
            features = self._infer(self._prepare(image, analysis), analysis)
        with analysis.timing("classify"):
            analysis.score = self._classify(features)

    def _prepare(self, image: Image, analysis: Analysis) -> Tensors:
        with analysis.timing("regions"):
            return self.extractor.prepare(image, analysis.boundaries)

    def _infer(self, tensors: Tensors, analysis: Analysis) -> Features:
        with analysis.timing("network"):
            return self.extractor.infer(tensors)

    def _classify(self, features: Features) -> float:
        score = round(self.model.classifier.scores(features).item(), 6)
        if not 0 <= score <= 1:
            raise ArithmeticError("the score is not finite")
        return score
