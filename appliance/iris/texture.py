"""Measures how much pattern an iris shows. With none, a recogniser may match it to nobody or to anybody."""

import math

import cv2
import numpy as np

from appliance.core.arrays import Array, Image
from appliance.iris.patch import block, log_grey, sample
from appliance.iris.robust import middle, separately, weighted_fit
from appliance.iris.sheet import Sheet
from appliance.wire.geometry import Ellipse

_DEPTHS = np.linspace(0.2, 0.8, 6)
_ANGLES = np.radians(np.linspace(-45, 225, 64))  # all but the top, which a lid mostly covers
_RINGS = Sheet(_DEPTHS, _ANGLES)
# What a lamp to one side does to each ring of a flat disc.
_SHADING = separately(np.array([np.ones_like(_ANGLES), np.cos(_ANGLES), np.sin(_ANGLES)]), len(_DEPTHS))
_RIDGE = 1e-3 * np.eye(len(_SHADING), dtype=np.float32)
_MOST_CONTRAST = 0.3  # in log grey: more is a glint or a lash
_NOISE_SHARE = 0.26  # of the finest differences: a little more than white noise leaves after smoothing
_MOST_NOISE = 0.006  # stronger fine detail may be a lens's dots, so the frame must still be scored


def texture(patch: Image, pupil: Ellipse, usable: Array) -> float:
    """The typical contrast round the iris, beyond shading and noise.

    The iris fills the `patch`. The pupil is in its pixels, and `usable` is a mask of it.
    """
    centre = (len(patch) - 1) / 2
    x, y = _RINGS.between(pupil.terms, (centre, centre, len(patch) / 2, 0, 0))
    rings = sample(log_grey(patch), x, y)
    rings -= np.sort(rings)[:, len(_ANGLES) // 2, None]
    clear = sample(usable.astype(np.float32), x, y) > 0.99
    clear &= np.maximum(-rings, cv2.dilate(rings, block(3, 3))) < _MOST_CONTRAST  # a glint has a halo
    weights, flat = clear.astype(np.float32).ravel(), rings.ravel()
    flat -= weighted_fit(_SHADING, weights, flat, _RIDGE) @ _SHADING
    flat *= weights
    pattern = middle(np.abs(cv2.blur(rings, (5, 2))[clear]))
    noise = middle(np.abs(cv2.Sobel(rings, -1, 2, 1, ksize=3)[clear]))
    return math.sqrt(max(pattern**2 - min(_NOISE_SHARE * noise, _MOST_NOISE) ** 2, 0))
