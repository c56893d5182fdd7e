"""The Analyser's first half: boundaries and quality. Training needs it before there is a model."""

from dataclasses import dataclass

from appliance.analysis.findings import Analysis
from appliance.analysis.locators import Locator, Tracker
from appliance.analysis.sighting import Sighting
from appliance.core.arrays import Image
from appliance.iris import quality
from appliance.model.quality_limits import QualityLimits
from appliance.wire.decision import Quality, Reason
from appliance.wire.geometry import Boundaries


@dataclass(frozen=True)
class Inspector:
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
        """Locates one eye: the given one, or else the one that the tracker follows, or else the clearest."""
        if given and not given.fit(image.shape[1], image.shape[0]):
            return Analysis(reason=Reason.BAD_BOUNDARIES)
        search = Analysis()
        if given:
            with search.timing("quality"):
                sighting = self.locator.look(image, given)
            # Doubtful boundaries are refused: in too large a circle, a lens is too small to be noticed.
            return _sighted(sighting, search, Reason.BAD_BOUNDARIES)
        with search.timing("locate"):
            found = tracker.follow(image) if tracker else next(iter(self.locator.find(image)), None)
        return _sighted(found, search)

    def locate_each(self, image: Image) -> list[Analysis]:
        """An analysis for each eye, clearest first, or a single one that says that there is no eye."""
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
        """The quality inside boundaries that are known to be right, and the first limit that it breaks."""
        measured = quality.measure(image, boundaries, self.locator.look(image, boundaries).cover)
        return measured, self.limits.refusal(measured)


def _sighted(
    sighting: Sighting | None, search: Analysis, doubt: Reason = Reason.UNCLEAR_BOUNDARIES
) -> Analysis:
    if sighting is None:
        return Analysis(reason=Reason.NO_IRIS, timings=search.timings)
    reason = doubt if sighting.doubtful else None
    return Analysis(sighting.boundaries, sighting.cover, reason=reason, timings=dict(search.timings))
