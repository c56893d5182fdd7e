"""Which part of the iris the lids, lashes and glints leave in view."""

import cv2
import numpy as np

from appliance.core.arrays import Array, Image
from appliance.iris.patch import Window, log_grey, sample, without_glints
from appliance.wire.geometry import Boundaries, Circle

SIZE = 48
_BANDS = np.linspace(0.15, 0.85, 8)  # from the pupil's edge (0) to the limbus (1)
_SELDOM_COVERED = np.radians(np.linspace(-10, 190, 24))
_AXIS = np.arange(SIZE, dtype=np.float32)


def _squared_distances(x: float, y: float) -> Array:
    """The squared distance of each pixel from a point."""
    return (_AXIS - x) ** 2 + ((_AXIS - y) ** 2)[:, None]


_TO_LIMBUS = SIZE / 2 - np.sqrt(_squared_distances((SIZE - 1) / 2, (SIZE - 1) / 2))


def box(boundaries: Boundaries) -> Window:
    """The iris's bounding box, as if from straight ahead."""
    return Window.facing(boundaries.ellipses[1], 1.0, SIZE)


def annulus(pupil: Circle) -> Array:
    """The pixels of the bounding box that lie between the limbus and a pupil, which is in those pixels."""
    return (_squared_distances(pupil.x, pupil.y) > pupil.r**2) & (_TO_LIMBUS > 0)


def between_lids(patch: Image, boundaries: Boundaries) -> Array:
    """A mask of the bounding box, from its `patch`.

    A lid is a wide run of pixels unlike the rest of the iris at their radius; all beyond it is covered too.
    """
    window = box(boundaries)
    grey = log_grey(without_glints(patch, 3))
    pupil, iris = (window.to_patch(outline).circle for outline in boundaries.ellipses)
    x, y, r = (
        (inner + _BANDS * (outer - inner))[:, None]
        for inner, outer in ((pupil.x, iris.x), (pupil.y, iris.y), (pupil.r, iris.r))
    )
    rings = sample(grey, x + r * np.cos(_SELDOM_COVERED), y + r * np.sin(_SELDOM_COVERED))
    typical = _median(rings)
    tolerance = min(max(0.08 + 3 * float(_median(np.abs(rings - typical[:, None]).ravel())), 0.12), 0.35)

    past_pupil = np.sqrt(_squared_distances(pupil.x, pupil.y)) - pupil.r
    position = past_pupil / np.maximum(past_pupil + _TO_LIMBUS, 1e-3)
    ring = (position > 0.1) & (position < 0.9)
    odd = ring & (np.abs(grey - np.interp(position, _BANDS, typical)) > tolerance)
    # Inside the pupil, anything as bright as the iris is a lid.
    core = past_pupil < -1.5
    if core.any():
        odd |= core & (grey > max(typical[0], _median(grey[core])) + 0.05)
    wide = (SIZE // 3 + 1, 1)
    covered = (
        cv2.blur(odd.astype(np.float32), wide)
        > 0.55 * cv2.blur((ring | core).astype(np.float32), wide) + 0.05
    )

    row = int(min(max(pupil.y + pupil.r / 2, 1), SIZE - 1))
    above = np.logical_or.accumulate(covered[row - 1 :: -1])[::-1]
    below = np.logical_or.accumulate(covered[row:])
    return ~np.vstack([above, below])


def _median(values: Array) -> Array:
    """Along the last axis, in a fifth of `np.median`'s time."""
    ordered, count = np.sort(values), values.shape[-1]
    return (ordered[..., (count - 1) // 2] + ordered[..., count // 2]) / 2
