"""The pupil's edge to a fraction of a pixel, which not every locator's outline gives."""

import numpy as np

from appliance.core.arrays import Array
from appliance.iris.robust import middle, weighted_fit
from appliance.iris.strips import ANGLES, RAYS, Surface, round_, steepest_rise
from appliance.wire.geometry import Boundaries

_SOME = np.s_[::3]  # of a strip's columns
_ACROSS = np.linspace(-0.12, 0.12, 17, dtype=np.float32)[:, None]  # in iris radii
_OVAL = np.array([np.ones_like(ANGLES), *(f(n * ANGLES) for n in (1, 2) for f in (np.cos, np.sin))])
_SELDOM_COVERED = np.where(np.sin(ANGLES[_SOME]) > -0.75, 1, 0.05)
_AS_LOCATED = np.diag(
    [1e-3, 0.3, 0.3, 0.3, 0.3]
)  # keeps the locator's shape where lids or glints hide the edge
_GLINT = 0.25  # a ray whose grey falls by more than this share of its rise has crossed a glint


def outline(surface: Surface, boundaries: Boundaries) -> Array:
    """A place for each column of a strip, on the oval that most rays agree on."""
    rough, unit = round_(boundaries.ellipses[0].terms)[0], boundaries.iris.r
    greys = surface.at(rough[_SOME] + unit * _ACROSS * RAYS[_SOME])
    clear, found, design = clear_of_glints(greys), steepest_rise(greys, _ACROSS), _OVAL[:, _SOME]
    errors = found - middle(found[clear])
    for tolerance in (0.02, 0.008):
        weights = clear * _SELDOM_COVERED / (1 + (errors / tolerance) ** 2) ** 2
        oval = weighted_fit(design, weights, found, _AS_LOCATED)
        errors = found - oval @ design
    return np.asarray(rough + unit * (oval @ _OVAL) * RAYS, np.complex64)


def clear_of_glints(greys: Array) -> Array:
    """Which rays cross no glint. Each column of `greys` is a ray that crosses the edge outwards."""
    falls, rises = (np.maximum.accumulate(greys) - greys).max(axis=0), greys[-1] - greys.min(axis=0)
    return np.asarray(falls <= _GLINT * rises)
