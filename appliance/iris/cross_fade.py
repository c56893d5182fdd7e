"""Tells a pupil that moves from one picture of it that fades into another.

An edge that moves keeps its width. Half way through a fade there are two edges, which read as one wide edge.
"""

import numpy as np

from appliance.core.arrays import Array
from appliance.iris import pupil_edge
from appliance.iris.registration import IrisView
from appliance.iris.strips import RAYS

_SOME = np.flatnonzero(RAYS.imag > -0.7)[::2]  # columns that the upper lid seldom covers
_ACROSS = np.linspace(-0.14, 0.14, 29, dtype=np.float32)[:, None]  # in iris radii
_FLOOR = 0.1  # of the steepest slope: gentler ones are the iris's own shading


def faded_share(wide: IrisView, between: IrisView, narrow: IrisView) -> float:
    """Near 0 for a move, and near 1 for a fade."""
    views = wide, between, narrow
    crossings = [
        view.surface.at(view.pupil[_SOME] + view.boundaries.iris.r * _ACROSS * RAYS[_SOME]) for view in views
    ]
    clear = np.all([pupil_edge.clear_of_glints(each) for each in crossings], axis=0)
    before, after = wide.dilation - between.dilation, between.dilation - narrow.dilation
    if min(before, after) <= 0 or not clear.any():
        return 1.0
    first, middle, last = (_variance(np.exp(each[:, clear]).mean(axis=1)) for each in crossings)
    # A mixture of two edges, `before` and `after` from its mean, has their product as extra variance.
    return (middle - (first * after + last * before) / (before + after)) / (before * after)


def _variance(greys: Array) -> float:
    """The variance of the places at which the grey rises, which is the square of the edge's width."""
    rises = np.diff(greys)
    weights, places = np.maximum(rises - _FLOOR * rises.max(), 0) + 1e-9, _ACROSS[1:, 0]
    return float(np.average((places - np.average(places, weights=weights)) ** 2, weights=weights))
