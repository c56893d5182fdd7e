"""One network finds eyes in the whole picture, another outlines each, and edges refine the outlines."""

import itertools
import math
from collections.abc import Iterator

import numpy as np
from msgspec import Struct
from msgspec.structs import astuple

from appliance.analysis.sighting import Sighting
from appliance.core.arrays import Array, Image
from appliance.iris import views
from appliance.iris.cover import Cover
from appliance.iris.patch import Window
from appliance.iris.proposals import Proposal, close_up, proposals, tiles, whole
from appliance.iris.refine import refine
from appliance.model.manifest import LearnedLocatorSpec
from appliance.runtime.runner import Runner, check_finite
from appliance.wire.geometry import Boundaries, Circle, Ellipse

_MOST_EYES = 2
_SMALLEST = 16  # pixels of iris radius: any small ring looks like an eye
_MOST_GUESSES = 3  # in the whole picture, and again in its tiles: this bounds the cost of a search
_OTHER_SIZES = (0.75, 1.35)
_THOROUGH_EVERY = 15  # frames, so that a tracker cannot stay at the wrong size
# In iris radii
_UNSURE = 0.11  # above this expected error, other sizes are tried
_CENTRED = 0.1  # a view that is further than this from the iris is cut again
_SAME_PUPIL, _SAME_IRIS = 0.12, 0.18  # how far given boundaries may lie from ours


class _Look(Struct, frozen=True):
    """What the outliner made of one view."""

    around: Circle
    view: Array  # the outliner's input
    pupil: Ellipse
    iris: Ellipse
    error: float  # the error that the outliner expects, in iris radii
    logit: float  # that this is an eye
    cover: Cover


class LearnedLocator:
    def __init__(self, spec: LearnedLocatorSpec, finder: Runner, outliner: Runner) -> None:
        self._spec, self._finder, self._outliner = spec, finder, outliner

    def close(self) -> None:
        self._outliner.close()
        self._finder.close()

    def find(self, image: Image) -> list[Sighting]:
        for windows in ([whole(*image.shape)], tiles(*image.shape)):
            if found := list(itertools.islice(self._eyes_in(image, windows), _MOST_EYES)):
                return sorted(found, key=lambda sighting: sighting.doubtful)
        return []

    def look(self, image: Image, boundaries: Boundaries) -> Sighting:
        look, unit = self._look(image, boundaries.ellipses[1].circle), boundaries.iris.r
        agrees = (
            look.logit >= self._spec.least_eye
            and look.pupil.circle.mismatch(boundaries.pupil) <= _SAME_PUPIL * unit
            and _apart(look.iris, boundaries) <= _SAME_IRIS * unit
        )
        return Sighting(boundaries, look.cover, doubtful=not agrees)

    def tracker(self) -> "LearnedTracker":
        return LearnedTracker(self)

    def answers(self, image: Image, iris: Circle) -> list[float]:
        """Both networks' outputs before any threshold, which could turn rounding into a wrong answer."""
        window = whole(*image.shape)
        centre = window.to_patch(Ellipse.of(iris))
        cells = _run(self._finder, views.view(window, image))["cells"]
        logit, *place = cells[:, int(centre.y / views.CELL), int(centre.x / views.CELL)].tolist()
        seen = _run(self._outliner, views.view(_view_of(iris), image))
        outlines, masks = seen["outline"][: views.IRIS.stop], np.tanh(seen["masks"]).mean(axis=(1, 2))
        return [math.tanh(logit / 4), *place, *outlines.tolist(), *masks.tolist()]

    def near(
        self,
        image: Image,
        guess: Circle,
        prior: float = math.inf,
        thorough: bool = True,
        earlier: _Look | None = None,
    ) -> tuple[Sighting, _Look] | None:
        """The eye at about that place, and the look that found it.

        `prior` is the finder's logit. An eye that was there a frame ago needs none.
        """
        look = self._centred(image, self._look(image, guess, earlier))
        if look.logit < max(self._spec.least_eye, self._spec.least_find - prior) or look.iris.a < _SMALLEST:
            return None
        if thorough and look.error > _UNSURE:
            # Where the limbus is faint, the outliner leans towards the size that it was offered.
            x, y, r = astuple(look.iris.circle)
            rivals = [self._look(image, Circle(x, y, factor * r)) for factor in _OTHER_SIZES]
            rival = self._centred(image, min(rivals, key=lambda each: each.error))
            if rival.error < look.error and rival.logit >= self._spec.least_eye:
                look = rival
        pupil, iris = refine(image, look.cover, look.pupil, look.iris)
        boundaries = Boundaries(pupil.circle, iris.circle_through_sides, pupil, iris).rounded()
        doubtful = look.error > self._spec.most_error or not boundaries.fit(image.shape[1], image.shape[0])
        return Sighting(boundaries, look.cover, doubtful), look

    def _eyes_in(self, image: Image, windows: list[Window]) -> Iterator[Sighting]:
        guesses = [guess for window in windows for guess in self._propose(image, window)]
        tried: list[Circle] = []
        found: list[Circle] = []
        for guess in sorted(guesses, key=lambda guess: -guess.logit):
            if len(tried) == _MOST_GUESSES or _overlaps(guess.iris, tried + found):
                continue
            tried.append(guess.iris)
            closer = self._closer(image, guess) if guess.is_small else guess
            near = closer and self.near(image, closer.iris, closer.logit)
            if near and not _overlaps(near[0].boundaries.iris, found):
                found.append(near[0].boundaries.iris)
                yield near[0]

    def _propose(self, image: Image, window: Window) -> list[Proposal]:
        return proposals(
            window, _run(self._finder, views.view(window, image))["cells"], self._spec.least_guess
        )

    def _closer(self, image: Image, guess: Proposal) -> Proposal | None:
        """Runs the finder again on a close-up, because it cannot be sure of an eye of only a few pixels."""
        again = [
            each for each in self._propose(image, close_up(guess.iris)) if _overlaps(each.iris, [guess.iris])
        ]
        return max(again, key=lambda each: each.logit, default=None)

    def _centred(self, image: Image, look: _Look) -> _Look:
        is_off = look.iris.circle.mismatch(look.around) > _CENTRED * look.around.r
        return (
            self._look(image, look.iris.circle) if is_off and look.logit >= self._spec.least_guess else look
        )

    def _look(self, image: Image, around: Circle, earlier: _Look | None = None) -> _Look:
        """Runs the outliner. To save time, it reuses the `earlier` look if the view has hardly changed."""
        window = _view_of(around)
        view = views.view(window, image)
        if earlier and earlier.around == around and views.are_alike(view, earlier.view):
            return earlier
        seen = _run(self._outliner, view)
        outline, masks = seen["outline"].tolist(), seen["masks"]
        pupil, iris = _ellipse(outline[views.PUPIL], around), _ellipse(outline[views.IRIS], around)
        error = math.exp(max(outline[views.ERRORS]))
        return _Look(around, view, pupil, iris, error, outline[views.EYE], Cover(window, masks[0], masks[1]))


class LearnedTracker:
    """Outlines the eye where it was, and searches only when it has gone.

    The view stays where it is while the eye is near its middle, so a still eye gets still outlines.
    """

    def __init__(self, locator: LearnedLocator) -> None:
        self._locator = locator
        self._around: Circle | None = None
        self._look: _Look | None = None
        self._lost = False
        self._frames = itertools.count(1)

    def follow(self, image: Image) -> Sighting | None:
        thorough = next(self._frames) % _THOROUGH_EVERY == 0
        around = None if self._lost else self._around
        near = self._locator.near(image, around, thorough=thorough, earlier=self._look) if around else None
        found = [] if near and not near[0].doubtful else self._locator.find(image)
        if near and all(each.doubtful for each in found):
            sighting, self._look = near
            self._around = self._look.around
            return sighting
        if not found:
            self._lost = True
            return None
        # If two eyes are in view after a blink, keep to the one that was followed.
        last = self._around or found[0].boundaries.iris
        sighting = min(found, key=lambda each: (each.doubtful, each.boundaries.iris.distance(last)))
        self._around, self._lost = sighting.boundaries.ellipses[1].circle, False
        return sighting


def _view_of(iris: Circle) -> Window:
    return Window(iris, views.OUTLINER_REACH, views.OUTLINER_SIZE)


def _run(runner: Runner, view: Array) -> dict[str, Array]:
    outputs = runner.run({"view": view})
    check_finite(outputs, "the locator's output")
    return {name: batch[0] for name, batch in outputs.items()}


def _ellipse(terms: list[float], around: Circle) -> Ellipse:
    """Where there is no eye the network's numbers are arbitrary, but they must still make an ellipse."""
    x, y, r, p, q = terms
    r, unit = max(r, 2 * math.hypot(p, q), 0.05), around.r
    return Ellipse.from_terms((around.x + unit * x, around.y + unit * y, unit * r, unit * p, unit * q))


def _apart(limbus: Ellipse, given: Boundaries) -> float:
    if given.iris_ellipse:
        return limbus.mismatch(given.iris_ellipse)
    return min(circle.mismatch(given.iris) for circle in (limbus.circle, limbus.circle_through_sides))


def _overlaps(circle: Circle, others: list[Circle]) -> bool:
    return any(circle.distance(other) < max(circle.r, other.r) for other in others)
