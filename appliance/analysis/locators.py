"""From pixels to boundaries."""

from contextlib import ExitStack, closing
from typing import Protocol

from appliance.analysis.learned_locator import LearnedLocator
from appliance.analysis.sighting import Sighting
from appliance.core.arrays import Image
from appliance.iris import locate
from appliance.model.manifest import EdgeLocatorSpec, LearnedLocatorSpec
from appliance.model.model import LocatorModel
from appliance.runtime.choice import CPU, RuntimeSettings, open_runner
from appliance.wire.geometry import Boundaries, Circle


class Tracker(Protocol):
    def follow(self, image: Image) -> Sighting | None:
        """One eye in the next frame of a stream: the same as in the last, while that stays in view."""


class Locator(Protocol):
    def find(self, image: Image) -> list[Sighting]:
        """The open eyes, clearest first."""

    def look(self, image: Image, boundaries: Boundaries) -> Sighting:
        """Checks boundaries that came from elsewhere. They are doubtful unless they lie on an eye."""

    def tracker(self) -> Tracker: ...

    def answers(self, image: Image, iris: Circle) -> list[float]:
        """What its networks make of an eye, for the known-answer test."""

    def close(self) -> None: ...


class EdgeLocator:
    """The paper's locator: sub-block template matching, then circular edge detection. It finds one eye."""

    def find(self, image: Image) -> list[Sighting]:
        return [Sighting(found)] if (found := locate.locate(image)) else []

    def look(self, image: Image, boundaries: Boundaries) -> Sighting:
        circles = Boundaries(boundaries.pupil, boundaries.iris)  # this locator cannot confirm ellipses
        return Sighting(circles, doubtful=not locate.shows_eye(image, circles))

    def tracker(self) -> Tracker:
        return _EdgeTracker()

    def answers(self, image: Image, iris: Circle) -> list[float]:
        return []

    def close(self) -> None:
        pass


class _EdgeTracker(locate.Tracker):
    def follow(self, image: Image) -> Sighting | None:
        return Sighting(found) if (found := self.locate(image)) else None


def open_locator(model: LocatorModel, settings: RuntimeSettings = CPU, how_to_build: str = "") -> Locator:
    """Opens the model's locator. The caller must close it if it may be on a GPU."""
    match model.spec:
        case EdgeLocatorSpec():
            return EdgeLocator()
        case LearnedLocatorSpec() as spec:
            # One thread is enough: these networks run as briefly as those that pass `is_small`.
            settings = RuntimeSettings(settings.backend, model.precision(settings.precision), threads=1)
            with ExitStack() as stack:
                finder, outliner = (
                    stack.enter_context(closing(open_runner(graph, settings, how_to_build)[0]))
                    for graph in model.graphs
                )
                stack.pop_all()
            return LearnedLocator(spec, finder, outliner)
