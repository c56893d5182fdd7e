"""The iris's own detail, unwrapped: a row for each distance from the pupil, a column for each angle.

Places are complex numbers, x + iy, in the image's pixels.
"""

import cv2
import numpy as np

from appliance.core.arrays import Array, Image
from appliance.iris import robust
from appliance.iris.patch import block
from appliance.wire.geometry import Ellipse, Terms

ROWS, COLUMNS = 20, 144
# They start at the top, so that the strip's two ends lie under the upper lid.
ANGLES = 2 * np.pi * (np.arange(COLUMNS) + 0.5) / COLUMNS - np.pi / 2
RAYS = np.exp(1j * ANGLES).astype(np.complex64)
PAST_PUPIL, INSIDE_LIMBUS = 0.055, 0.9  # where a strip starts and ends, in iris radii

_OUTLINE = np.array([np.ones_like(RAYS), RAYS, RAYS.conj()])
_DOWN = np.linspace((1, 0), (0, 1), ROWS, dtype=np.float32)  # each row's shares of the first and the last
_SMOOTHING = 0.018  # in iris radii
_LEAST_RADIUS = 45  # pixels: a larger iris is shrunk by a whole factor
_REACH = 1.2  # in iris radii: far enough to see the limbus from both sides
_BLACK = 16  # keeps sensor noise in the blacks from counting as contrast
_SATURATED = float(np.log(246 + _BLACK))
OUTSIDE = 6.0  # above any log grey; a place outside the picture reads as more than this
_STEEPEST = 0.4  # as a contrast over two steps: no iris is steeper
_DETAIL = (11, 1)  # columns and rows


class Surface:
    """The smoothed log grey round an iris. Differences in it are contrast ratios, whatever the light."""

    def __init__(self, image: Image, iris: Ellipse) -> None:
        unit, reach = iris.r, _REACH * iris.a
        step = max(int(unit / _LEAST_RADIUS), 1)
        left, top = max(int(iris.x - reach), 0), max(int(iris.y - reach), 0)
        area = image[top : int(iris.y + reach) + step, left : int(iris.x + reach) + step]
        rows, columns = area.shape[0] // step, area.shape[1] // step
        grey: Array = area[: rows * step, : columns * step].astype(np.float32)
        if step > 1:
            grey = cv2.resize(grey, (columns, rows), interpolation=cv2.INTER_AREA)
        self._grey = cv2.GaussianBlur(grey, (5, 5), _SMOOTHING * unit / step) + _BLACK
        self._origin, self._scale = complex(left, top) + (step - 1) / 2 * (1 + 1j), 1 / step

    def at(self, places: Array) -> Array:
        """Whatever lies outside the picture reads as saturated."""
        grid = ((places - self._origin) * self._scale).astype(np.complex64, copy=False)
        pairs = grid.view(np.float32).reshape(1, -1, 2)  # one row, as in `patch.sample`
        grey = cv2.remap(self._grey, pairs, None, cv2.INTER_LINEAR, borderValue=1e4)
        return cv2.log(grey).reshape(places.shape)


def round_(*outlines: Terms) -> Array:
    """A row of places on each ellipse."""
    return (
        np.array([(complex(x, y), r, complex(p, q)) for x, y, r, p, q in outlines], np.complex64) @ _OUTLINE
    )


def between(rims: Array) -> Array:
    """A strip's places, from those of its first and last rows."""
    return (_DOWN @ rims.view(np.float32)).view(np.complex64)


def in_view(strip: Array, lids_known: bool = False) -> Array:
    """1 on the iris, 0 on glints, lashes and lids, whose edges are far steeper than anything in it."""
    along, down = slopes(strip)
    down -= np.sort(down[:, ::4], axis=1)[:, COLUMNS // 8, None]  # the shading that a whole ring shares
    steepness = cv2.magnitude(along, down)
    limit = min(max(10 * quantile(steepness, 0.25), 0.02), _STEEPEST)
    steep = ((steepness > limit) | (strip > _SATURATED)).view(np.uint8)
    if not lids_known:
        # A wide edge is a lid's, and all beyond it is skin.
        lids = cv2.erode(cv2.dilate(steep, block(3, 5)), block(3, 7))
        lids[: ROWS // 5] = 0
        steep = np.maximum(steep, cv2.dilate(lids, block(ROWS, 1), anchor=(0, ROWS - 1)))
    return (cv2.dilate(steep, block(3, 3)) == 0).astype(np.float32)


def detail(strip: Array, mask: Array) -> Array:
    """The detail that changes from one angle to the next.

    Everything circular is removed: the pupil's edge, the limbus, and the halo that defocus gives them.
    """
    return (strip - local_mean(strip * mask, mask, _DETAIL)) * mask


def steepest_rise(greys: Array, places: Array) -> Array:
    """Where each column of greys rises most steeply, between the `places` of its rows."""
    rises = greys[1:] - greys[:-1]
    steep = np.maximum(rises - 0.4 * rises.max(axis=0), 0) + 1e-9
    return np.asarray((places[1:] + places[:-1]).ravel() @ steep / (2 * steep.sum(axis=0)))


def local_mean(masked: Array, mask: Array, size: tuple[int, int]) -> Array:
    return cv2.blur(masked, size) / np.maximum(cv2.blur(mask, size), 1e-3)


def slopes(strip: Array, order: int = 1) -> tuple[Array, Array]:
    """Differences along the rows and down the columns. The first order spans two steps."""
    return cv2.Sobel(strip, -1, order, 0, ksize=1), cv2.Sobel(strip, -1, 0, order, ksize=1)


def quantile(values: Array, share: float = 0.5) -> float:
    """The quantile of a fifth of the values, which is close enough and far quicker."""
    return robust.quantile(values.ravel()[::5], share)
