"""Registration: whether two frames show the same iris, and how to align them."""

import itertools
import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from appliance.core.arrays import Array, Image
from appliance.iris import pupil_edge, strips
from appliance.iris.cover import Cover
from appliance.iris.sheet import scaled
from appliance.iris.strips import ANGLES, COLUMNS
from appliance.wire.geometry import Boundaries

# Different irises correlate by about 0.2 at their best alignment, and by more where less is in view.
_SAME_CORRELATION = 0.48
_BLANK = 1e-4  # a contrast floor, so that normalising does not turn rounding errors into a pattern
_FULL_OVERLAP, _LEAST_OVERLAP = 0.5, 0.25  # shares of the strip

_SURELY_CLEAR = -2.0  # as the locator's logit that a place is hidden

# The search shifts each column by a turn of the eye, plus the sine wave that a misplaced centre gives.
_MOST_TURN, _MOST_SWAY = 8, 4  # in columns
_SECTORS = 12
_SHIFTS = np.arange(-_MOST_TURN - _MOST_SWAY, _MOST_TURN + _MOST_SWAY + 1)
_COLUMNS = np.arange(COLUMNS)
_NEAR_DIAGONAL = COLUMNS * _COLUMNS[:, None] + (_COLUMNS[:, None] + _SHIFTS) % COLUMNS
_IN_SECTOR = np.eye(_SECTORS, dtype=np.float32).repeat(COLUMNS // _SECTORS, axis=1)
_ALIGNMENTS = np.array(
    [
        turn + x * np.cos(ANGLES) + y * np.sin(ANGLES)
        for turn in range(-_MOST_TURN, _MOST_TURN + 1)
        for x, y in itertools.product(range(-_MOST_SWAY, _MOST_SWAY + 1), repeat=2)
        if x * x + y * y <= _MOST_SWAY**2
    ],
    np.float32,
)
_SECTOR_SHIFTS = np.rint(_ALIGNMENTS.reshape(len(_ALIGNMENTS), _SECTORS, -1).mean(axis=2)).astype(int)
_SECTOR_CELLS = (_SECTOR_SHIFTS - _SHIFTS[0] + len(_SHIFTS) * np.arange(_SECTORS)).T.copy()
_ALIGNED_COLUMNS = ((_COLUMNS + np.rint(_ALIGNMENTS)) % COLUMNS).astype(np.uint8)


class Strip(NamedTuple):
    places: Array
    mask: Array  # 1 where the iris is in view
    pattern: Array


class IrisView:
    """One frame's iris. It holds none of the frame's memory, and is unwrapped only when it is compared."""

    def __init__(self, image: Image, boundaries: Boundaries, cover: Cover | None = None) -> None:
        self.boundaries, self._cover = boundaries, cover
        self.surface = strips.Surface(image, boundaries.ellipses[1])

    def uncovered(self, places: Array) -> Array:
        """Which places are clear of lids and glare, as far as the locator saw them."""
        if self._cover is None:
            return np.ones(places.shape, bool)
        return self._cover.hidden_at(places.real, places.imag) < _SURELY_CLEAR

    def mask(self, places: Array, greys: Array) -> Array:
        """1 where a strip shows the iris."""
        return strips.in_view(greys, lids_known=self._cover is not None) * self.uncovered(places)

    @cached_property
    def pupil(self) -> Array:
        """A place on its edge for each column of a strip."""
        return pupil_edge.outline(self.surface, self.boundaries)

    @property
    def pupil_radius(self) -> float:
        """In pixels."""
        return float((self.pupil @ strips.RAYS.conj()).real) / COLUMNS

    @property
    def dilation(self) -> float:
        """The pupil's radius over the iris's, to about 0.001."""
        return self.pupil_radius / self.boundaries.ellipses[1].r

    @cached_property
    def strip(self) -> Strip:
        pupil, iris = self.boundaries.ellipses
        x, y, r, p, q = pupil.terms
        inner = x, y, r + strips.PAST_PUPIL * iris.r, p, q
        places = strips.between(strips.round_(inner, scaled(iris.terms, strips.INSIDE_LIMBUS)))
        greys = self.surface.at(places)
        mask = self.mask(places, greys)
        detail = strips.detail(greys, mask)
        # Every part counts alike, so that a few strong marks cannot make a match.
        power = np.abs(strips.local_mean(detail * detail, mask, (15, 7)))
        return Strip(places, mask, detail / np.sqrt(power + (0.3 * strips.quantile(power) + _BLANK**2)))


class Match(Struct, frozen=True):
    correlation: float
    columns: Array  # the later view's column for each of the earlier one's
    shared: Array  # 1 where the earlier strip is in view in both

    @property
    def same_iris(self) -> bool:
        overlap = int(np.count_nonzero(self.shared > 0)) / self.shared.size
        needed = _SAME_CORRELATION * max(_FULL_OVERLAP / max(overlap, _LEAST_OVERLAP), 1) ** 0.5
        return overlap >= _LEAST_OVERLAP and self.correlation >= needed


def register(first: IrisView, second: IrisView) -> Match:
    earlier, later = first.strip, second.strip
    products = (earlier.pattern.T @ later.pattern).take(_NEAR_DIAGONAL)
    columns = _ALIGNED_COLUMNS[np.add.reduce((_IN_SECTOR @ products).take(_SECTOR_CELLS)).argmax()]
    shared = earlier.mask * later.mask.take(columns, axis=1)
    one, other = (earlier.pattern * shared).ravel(), (later.pattern.take(columns, axis=1) * shared).ravel()
    return Match(float(one @ other) / math.sqrt(float(one @ one) * float(other @ other) + 1), columns, shared)
