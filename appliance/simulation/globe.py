"""Redraws one picture of an eye with another pupil size and another gaze. Places are complex, x + iy."""

import math
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from appliance.core.arrays import Array
from appliance.simulation.labelled import LabelledImage
from appliance.simulation.motion import Mesh, denoised
from appliance.simulation.texture import blur, from_grey, mix, ramp

# In iris radii.
EYEBALL = 1.7  # from the centre of rotation to the iris
_PARALLAX = 0.25  # the cornea makes the iris seem to lie this far ahead of the limbus
_REACH = 1.9  # what lies farther from the iris's centre never moves
_EDGE = 0.06  # the pupil's edge moves as a whole over this width, so it keeps its sharpness


class Covering(NamedTuple):
    """Something rigid over the iris. Both arrays have the picture's size."""

    ink: Array  # the grey that it adds
    clear: Array  # the share of the iris that shows through it


class Globe:
    """The eye between the lids. The lids and the glints stay where they are."""

    def __init__(self, eye: LabelledImage, rng: Generator, covering: Covering | None = None) -> None:
        self._boundaries, iris = eye.boundaries, eye.boundaries.iris
        top, left = (max(int(centre - _REACH * iris.r), 0) for centre in (iris.y, iris.x))
        area = self._area = np.s_[top : int(iris.y + _REACH * iris.r), left : int(iris.x + _REACH * iris.r)]
        self._picture = denoised(eye.image)
        still = self._picture[area]
        self._opening = np.ones_like(still) if eye.opening is None else from_grey(eye.opening[area])
        self._layers = np.dstack([layer[area] for layer in covering]) if covering else None

        glare = np.zeros(still.shape, np.uint8) if eye.glare is None else eye.glare[area]
        glare = cv2.dilate((glare > 64).view(np.uint8), np.ones((int(8 * eye.unit) | 1,) * 2, np.uint8))
        unlit = from_grey(cv2.inpaint((255 * still).astype(np.uint8), glare, 2, cv2.INPAINT_TELEA))
        self._glints = np.maximum(still - unlit, 0) * glare
        self._globe = _continued(still - self._glints, self._opening**4, 6 * eye.unit)

        self._mesh, self._corner = Mesh(still.shape, step=4), complex(left, top)
        # A real iris is no rubber sheet: it gives more near the pupil, and more on one side.
        self._stiffness = rng.uniform(0.9, 1.4)
        self._uneven = rng.uniform(0, 0.2), rng.integers(1, 4), rng.uniform(0, 2 * np.pi)

    def moved(self, dilation: float, turn: complex = 0) -> Array:
        """`turn` is in radians, to the right and down. The lids follow an eye up and down, so only a turn
        to the side slides it between them."""
        iris = self._boundaries.iris
        centre = complex(iris.x, iris.y) - self._corner
        seen = (self._mesh.points - centre) / iris.r
        slid = seen - EYEBALL * math.sin(turn.real) * ramp(1.6 - np.abs(seen), 0.6)
        along = turn / abs(turn) if turn else 1
        facing = slid + along * (slid / along).real * (1 / math.cos(abs(turn)) - 1) * ramp(
            1.6 - abs(seen), 0.6
        )
        on_iris = facing - _PARALLAX * turn * ramp(0.95 - np.abs(facing), 0.3)

        globe = self._mesh.warp(self._globe, centre + iris.r * self._before_dilating(on_iris, dilation))
        if self._layers is not None:
            ink, clear = cv2.split(self._mesh.warp(self._layers, centre + iris.r * facing))
            globe = ink + clear * globe
        picture = self._picture.copy()
        picture[self._area] = mix(picture[self._area], globe + self._glints, self._opening)
        return picture

    def _before_dilating(self, places: Array, dilation: float) -> Array:
        """Where each place lay in the drawn picture. Both are in iris radii from the iris's centre."""
        pupil, iris = self._boundaries.pupil, self._boundaries.iris
        outwards = places - complex(pupil.x - iris.x, pupil.y - iris.y) / iris.r
        radius = np.abs(outwards) + 1e-6
        past_pupil = radius - dilation
        across = np.clip(past_pupil / np.maximum(past_pupil + 1 - np.abs(places), 1e-3), 0, 1)
        size, waves, phase = self._uneven
        stiffness = self._stiffness * (1 + size * np.cos(waves * np.angle(outwards) + phase))
        give = (1 - across) ** stiffness * np.minimum(radius / (dilation - _EDGE), 1)
        return np.asarray(places - (dilation - self._boundaries.dilation) * give * outwards / radius)


def _continued(picture: Array, known: Array, sigma: float) -> Array:
    """Smoothly beyond where it is `known`, for what a turn of the eye brings out from under a lid."""
    return mix(blur(picture * known + 1e-4 * picture, sigma) / (blur(known, sigma) + 1e-4), picture, known)
