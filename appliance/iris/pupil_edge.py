"""The pupil's edge to a fraction of a pixel, which a locator's outline does not give."""

import numpy as np

from appliance.core.arrays import Array
from appliance.iris.robust import middle, weighted_fit
from appliance.iris.strips import ANGLES, RAYS, Surface, round_
from appliance.wire.geometry import Boundaries

EVERY = 3  # columns of a strip between two rays
SIDEWAYS = slice(5, 19)  # of the first half of the rays: within 50 degrees of level
_ACROSS = np.linspace(-0.12, 0.12, 17, dtype=np.float32)[:, None]  # in iris radii
_STEPS = (_ACROSS[1:] + _ACROSS[:-1]) / 2
_OVAL = np.array([np.ones_like(ANGLES), *(f(n * ANGLES) for n in (1, 2) for f in (np.cos, np.sin))])
_SELDOM_COVERED = np.where(np.sin(ANGLES[::EVERY]) > -0.75, 1, 0.05)
_ROUNDNESS = np.diag([0, 0.01, 0.01, 0.01, 0.01])  # decides where a lid hides most of the edge


def offsets(surface: Surface, expected: Array, unit: complex) -> Array:
    """How far outside the `expected` place each ray crosses the edge, in iris radii.

    `unit` is an iris radius in pixels, turned as the eye is.
    """
    rises = np.diff(surface.at(expected + unit * _ACROSS * RAYS[::EVERY]), axis=0)
    steep = np.maximum(rises - 0.4 * rises.max(axis=0), 0) + 1e-9
    return np.asarray((_STEPS * steep).sum(axis=0) / steep.sum(axis=0))


def outline(surface: Surface, boundaries: Boundaries) -> Array:
    """A place for each column of a strip, on the oval that most rays agree on."""
    rough, unit = round_(boundaries.ellipses[0].terms)[0], boundaries.iris.r
    found, design = offsets(surface, rough[::EVERY], unit), _OVAL[:, ::EVERY]
    errors = found - middle(found)
    for tolerance in (0.03, 0.012, 0.006):
        oval = weighted_fit(design, _SELDOM_COVERED / (1 + (errors / tolerance) ** 2) ** 2, found, _ROUNDNESS)
        errors = found - oval @ design
    return np.asarray(rough + unit * (oval @ _OVAL) * RAYS, np.complex64)
