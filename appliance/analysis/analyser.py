"""The one path from pixels to a score. It keeps nothing from frame to frame."""

from collections.abc import Callable
from contextlib import ExitStack, closing

from appliance.analysis.extractors import open_extractor
from appliance.analysis.findings import Analysis
from appliance.analysis.inspector import Inspector
from appliance.analysis.known_answers import known_answer_fault, known_outline_fault
from appliance.analysis.locators import Tracker, open_locator
from appliance.core.arrays import Image
from appliance.errors import BackendError, IrispadError
from appliance.model.model import Model
from appliance.runtime.choice import AUTO, RuntimeSettings
from appliance.wire.decision import Reason
from appliance.wire.geometry import Boundaries


class Analyser:
    """Runs a model on frames. It starts only if the known-answer test passes. The caller closes it."""

    def __init__(self, model: Model, settings: RuntimeSettings = AUTO) -> None:
        self.model = model
        self.failure: BackendError | None = None  # once set, no frame gets a score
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
        *,
        quality_gate: bool = True,
    ) -> Analysis:
        """Analyses one eye, and never raises. Without `quality_gate` it scores all it can, as papers do."""
        return self._analyse(image, lambda: [self.inspector.locate(image, given, tracker)], quality_gate)[0]

    def analyse_each(self, image: Image, *, quality_gate: bool = True) -> list[Analysis]:
        """Like `analyse`, for each eye in the picture, clearest first."""
        return self._analyse(image, lambda: self.inspector.locate_each(image), quality_gate)

    def _analyse(
        self, image: Image, locate: Callable[[], list[Analysis]], quality_gate: bool
    ) -> list[Analysis]:
        analyses = [Analysis()]
        try:
            analyses = locate()
            for analysis in analyses:
                self.inspector.measure(image, analysis)
                if not quality_gate and self.model.extractor.can_score(analysis.boundaries):
                    analysis.reason = None
                if analysis.reason is None:
                    analysis.score = self._score(image, analysis)
        except Exception as error:  # whatever it was, no eye passes and the stream goes on
            for analysis in analyses:
                analysis.score, analysis.reason = None, Reason.ERROR
                analysis.detail = f"{type(error).__name__}: {error}"[:300]
            if isinstance(error, BackendError):
                self.failure = self.failure or error
        return analyses

    def _score(self, image: Image, analysis: Analysis) -> float:
        with analysis.timing("regions"):
            tensors = self.extractor.prepare(image, analysis.boundaries)
        with analysis.timing("network"):
            features = self.extractor.infer(tensors)
        with analysis.timing("classify"):
            score = round(self.model.classifier.scores(features).item(), 6)
        if not 0 <= score <= 1:
            raise ArithmeticError("the score is not finite")
        return score
