"""Whether two frames show the same iris, and how the one lies on the other."""

import itertools
import math

import numpy as np
from msgspec import Struct

from appliance.core.arrays import Array, Image
from appliance.iris import strips
from appliance.iris.sheet import scaled
from appliance.iris.strips import ANGLES, COLUMNS
from appliance.wire.geometry import Boundaries

# Different irises correlate by about 0.2 at their best alignment, and by more where less is in view.
_SAME_CORRELATION = 0.48
_BLANK = 1e-4  # as a contrast: rounding errors must not be raised to a pattern
_FULL_OVERLAP, _LEAST_OVERLAP = 0.5, 0.25  # shares of the strip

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


class IrisView:
    """One frame's iris, ready to be compared. It holds none of the frame's own memory."""

    def __init__(self, image: Image, boundaries: Boundaries) -> None:
        pupil, iris = boundaries.ellipses
        self.boundaries = boundaries
        self.surface = strips.Surface(image, iris)
        x, y, r, p, q = pupil.terms
        inner = x, y, r + strips.PAST_PUPIL * boundaries.iris.r, p, q
        self.places = strips.between(strips.round_(inner, scaled(iris.terms, strips.INSIDE_LIMBUS)))
        strip = self.surface.at(self.places)
        self.mask = strips.in_view(strip)
        detail = strips.detail(strip, self.mask)
        # Every part counts alike, so that a few strong marks cannot make a match.
        power = np.abs(strips.local_mean(detail * detail, self.mask, (15, 7)))
        self.pattern = detail / np.sqrt(power + (0.3 * strips.quantile(power) + _BLANK**2))


class Match(Struct, frozen=True):
    correlation: float
    columns: Array  # the later view's column for each of the earlier one's
    shared: Array  # 1 where the earlier strip is in view in both

    @property
    def same_iris(self) -> bool:
        overlap = int(np.count_nonzero(self.shared > 0)) / self.shared.size
        needed = _SAME_CORRELATION * max(_FULL_OVERLAP / max(overlap, _LEAST_OVERLAP), 1) ** 0.5
        return overlap >= _LEAST_OVERLAP and self.correlation >= needed


def register(earlier: IrisView, later: IrisView) -> Match:
    products = (earlier.pattern.T @ later.pattern).take(_NEAR_DIAGONAL)
    columns = _ALIGNED_COLUMNS[np.add.reduce((_IN_SECTOR @ products).take(_SECTOR_CELLS)).argmax()]
    shared = earlier.mask * later.mask.take(columns, axis=1)
    one, other = (earlier.pattern * shared).ravel(), (later.pattern.take(columns, axis=1) * shared).ravel()
    return Match(float(one @ other) / math.sqrt(float(one @ one) * float(other @ other) + 1), columns, shared)
