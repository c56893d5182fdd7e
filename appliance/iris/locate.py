"""Finding the pupil and the iris: from nothing, or from where they were in the last frame."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from appliance.core.arrays import Image
from appliance.iris.edges import Edge, EdgeDetector
from appliance.iris.patch import Window, log_grey, without_glints
from appliance.iris.subblocks import pupil_candidates
from appliance.wire.geometry import Boundaries, Circle

_pupil_edge = partial(EdgeDetector, degrees=np.linspace(-80, 85, 16), gap=2, faint=0.02)
_limbus = partial(EdgeDetector, degrees=np.linspace(-30, 55, 20), faint=0.01)  # between the lids

_ROUGH_PUPIL = _pupil_edge(radii=(0.6, 1.6), step=0.06, offset=0.45, resolution=12, glint=7)
_PUPIL = _pupil_edge(radii=(0.85, 1.18), step=0.03, offset=0.14, resolution=20, glint=9)
_ROUGH_IRIS = _limbus(radii=(1.33, 6.5), step=0.025, offset=0.14, resolution=12, glint=3, gap=2, beyond=1.25)
_IRIS = _limbus(radii=(0.94, 1.06), step=0.015, offset=0.05, resolution=44, glint=5, gap=3)
_GIVEN_IRIS = _limbus(radii=(0.89, 1.13), step=0.02, offset=0.08, resolution=32, glint=3, gap=2)

_CANDIDATES = 16
_RECHECK_EVERY = 30  # frames, so that a tracker cannot stay on the wrong thing
_RECHECK_EMPTY_EVERY = 15
_STILL = 5  # grey levels


@dataclass(frozen=True)
class _Fix:
    pupil: Edge
    iris: Edge
    unevenness: float

    @property
    def boundaries(self) -> Boundaries:
        return Boundaries(self.pupil.circle, self.iris.circle).rounded()

    @property
    def merit(self) -> float:
        crispness = self.pupil.crispness + self.iris.crispness
        return self.pupil.support + self.iris.support + 0.3 * (crispness - self.unevenness)

    @property
    def beyond_doubt(self) -> bool:
        return min(self.pupil.support, self.iris.support) > 0.8 and self.merit > 2.0


def locate(image: Image) -> Boundaries | None:
    """The boundaries, or None where the image shows no open eye."""
    fixes = []
    for guess in _dark_discs(image):
        if fix := _refine(image, guess):
            if fix.beyond_doubt:
                return fix.boundaries
            fixes.append(fix)
    return max(fixes, key=lambda fix: fix.merit).boundaries if fixes else None


def _dark_discs(image: Image) -> Iterator[Circle]:
    """Rough pupils, likeliest first."""
    discs = []
    for guess in pupil_candidates(image)[:_CANDIDATES]:
        disc = _ROUGH_PUPIL.find(image, guess)
        if disc.support > 0.55 and disc.crispness > 0.1:
            discs.append(disc)
            yield disc.circle
    # A dark iris stands out more than its pupil does, so the best discs may be irises.
    for disc in sorted(discs, key=lambda disc: -disc.crispness * disc.contrast * disc.circle.r)[:2]:
        for dilation in (0.28, 0.5):
            inside = Circle(disc.circle.x, disc.circle.y, dilation * disc.circle.r)
            yield _ROUGH_PUPIL.find(image, inside).circle


class Tracker:
    """`locate` for a stream. It skips the search while the eye stays near, or an empty view stays still."""

    def __init__(self) -> None:
        self._last: Boundaries | None = None
        self._skipped = 0
        self._misses = 0
        self._empty_view: Image | None = None

    def locate(self, image: Image) -> Boundaries | None:
        if self._last and self._skipped < _RECHECK_EVERY and (followed := _follow(image, self._last)):
            self._last, self._skipped = followed, self._skipped + 1
            return followed
        # An eye that is only just too poor to find gets several more tries before any is skipped.
        if self._skipped < min(self._misses - 3, _RECHECK_EMPTY_EVERY) and self._is_unchanged(image):
            self._skipped += 1
            return None
        self._last, self._skipped = locate(image), 0
        self._misses, self._empty_view = (0, None) if self._last else (self._misses + 1, _thumbnail(image))
        return self._last

    def _is_unchanged(self, image: Image) -> bool:
        before, now = self._empty_view, _thumbnail(image)
        return before is not None and before.shape == now.shape and cv2.absdiff(before, now).max() <= _STILL


def _thumbnail(image: Image) -> Image:
    """Means of 8x8 blocks: the smallest pupil fills one, and sensor noise averages away."""
    height, width = (max(side // 8, 1) for side in image.shape)
    return cv2.resize(image[: 8 * height, : 8 * width], (width, height), interpolation=cv2.INTER_AREA)


def _follow(image: Image, last: Boundaries) -> Boundaries | None:
    fix = _refine(image, last.pupil, last)
    if fix and fix.pupil.support > 0.8 and fix.pupil.circle.mismatch(last.pupil) < 0.2 * fix.pupil.circle.r:
        return fix.boundaries
    return None


def _refine(image: Image, guess: Circle, last: Boundaries | None = None) -> _Fix | None:
    """Both circles, if the guess is a pupil: a crisp, evenly dark disc inside a limbus."""
    pupil = _PUPIL.find(image, guess)
    if not _is_pupil(pupil):
        return None
    unevenness = _spread_inside(image, pupil.circle) / pupil.contrast
    if unevenness > 1:
        return None
    iris = (last and _same_limbus(image, pupil.circle, last)) or _IRIS.find(
        image, _ROUGH_IRIS.find(image, pupil.circle).circle
    )
    if not _is_limbus(iris):
        return None
    fix = _Fix(pupil, iris, unevenness)
    return fix if fix.merit > 1.35 and fix.boundaries.plausible else None


def _same_limbus(image: Image, pupil: Circle, last: Boundaries) -> Edge | None:
    """The last frame's limbus, if it is clear and has moved with the pupil. None calls for a wide search."""
    expected = last.iris.mapped(1, pupil.x - last.pupil.x, pupil.y - last.pupil.y)
    edge = _IRIS.find(image, expected)
    return edge if edge.support > 0.8 and edge.circle.mismatch(expected) < 0.015 * expected.r else None


def shows_eye(image: Image, boundaries: Boundaries) -> bool:
    """Whether given circles lie on a pupil and its limbus: not on shading, or on the corners of the eye."""
    pupil, iris = boundaries.pupil, boundaries.iris
    # Measuring an edge again gives slightly different values, and this locator's own circles must pass.
    if not (
        _is_pupil(_PUPIL.find(image, pupil), crispness=0.1) or _is_pupil(_ROUGH_PUPIL.find(image, pupil))
    ):
        return False
    best = _ROUGH_IRIS.find(image, pupil)
    if best.circle.mismatch(iris) < 0.12 * iris.r and best.support >= 0.35:
        return True
    has_rival = best.circle.r <= 0.8 * iris.r and _is_limbus(best)
    return not has_rival and _is_limbus(_GIVEN_IRIS.find(image, iris))


def _is_pupil(edge: Edge, crispness: float = 0.2) -> bool:
    return (
        edge.support >= 0.62 and edge.contrast >= 0.03 and edge.crispness >= crispness and edge.circle.r >= 4
    )


def _is_limbus(edge: Edge) -> bool:
    """A limbus is soft, but still an edge of its own and not the tail of the pupil's."""
    return edge.support >= 0.5 and edge.contrast >= 0.015 and edge.crispness >= -0.1


def _spread_inside(image: Image, pupil: Circle) -> float:
    """Large for a dark iris that was taken for a pupil, because the real pupil lies inside."""
    greys = np.sort(log_grey(without_glints(Window(pupil, 0.6, 16).cut(image), 7)), axis=None)
    return float(greys[int(0.6 * greys.size)] - greys[int(0.1 * greys.size)])
