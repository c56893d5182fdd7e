"""The one path from pixels to a score. It keeps nothing from frame to frame."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial

from appliance.analysis.extractors import Tensors, open_extractor
from appliance.analysis.findings import Analysis
from appliance.analysis.inspector import Inspector
from appliance.analysis.known_answers import known_answer_fault, known_outline_fault
from appliance.analysis.locators import Tracker, open_locator
from appliance.core.arrays import Image
from appliance.core.threads import side_by_side
from appliance.errors import BackendError, IrispadError
from appliance.model.classifier import Features
from appliance.model.model import Model
from appliance.runtime.choice import AUTO, RuntimeSettings, is_small
from appliance.wire.decision import Reason
from appliance.wire.geometry import Boundaries

Meanwhile = Callable[[Analysis], None]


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

        Give `meanwhile` if you expect a usable eye. A small network then starts at once, and a second thread
        measures the quality. If that is good enough, the second thread also calls `meanwhile`.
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
