"""How much the limbus has grown between two frames, far more precisely than a locator's outlines tell."""

from typing import NamedTuple

import numpy as np

from appliance.core.arrays import Array
from appliance.iris import strips
from appliance.iris.registration import IrisView
from appliance.iris.strips import COLUMNS, RAYS

_ACROSS = np.linspace(-0.14, 0.14, 15, dtype=np.float32)[:, None]  # in iris radii
_BESIDE = np.flatnonzero((np.abs(RAYS.real) > 0.75) & (RAYS.imag > -0.35))  # columns that lids seldom cover
_SIDES = np.array([RAYS[_BESIDE].real < 0, RAYS[_BESIDE].real > 0], np.float32)
_LEAST_RAYS = 4  # the fewest clear rays that are needed on each side


class Growth(NamedTuple):
    size: float  # outwards, in iris radii: the mean of left and right, so that a shift cancels
    weights: Array  # each column's share in it


class Limbus:
    def __init__(self, view: IrisView) -> None:
        iris = view.boundaries.ellipses[1]
        self._greys, self._clear = _crossings(view, strips.round_(iris.terms)[0], iris.r)

    def growth(self, other: IrisView, expected: Array, unit: complex) -> Growth | None:
        """How far `other`'s limbus lies beyond each column's `expected` place.

        Returns None unless both frames show the limbus on both sides.
        """
        greys, clear = _crossings(other, expected, unit)
        sides = _SIDES * (clear & self._clear)
        counts = sides.sum(axis=1, keepdims=True)
        if counts.min() < _LEAST_RAYS:
            return None
        before, after = (strips.steepest_rise(each @ sides.T, _ACROSS) for each in (self._greys, greys))
        weights = np.zeros(COLUMNS)
        weights[_BESIDE] = (sides / counts).mean(axis=0)
        return Growth(float((after - before).mean()), weights)


def _crossings(view: IrisView, outline: Array, unit: complex) -> tuple[Array, Array]:
    """The greys along rays across the outline, and which of the rays nothing hides."""
    places = outline[_BESIDE] + unit * _ACROSS * RAYS[_BESIDE]
    greys = view.surface.at(places)
    return greys, view.uncovered(places[3:-3]).all(axis=0) & (greys.max(axis=0) < strips.OUTSIDE)
