"""A sensor's stripes: an offset for each column or row, which hides the faint marks of a print."""

import cv2
import numpy as np

from appliance.core.arrays import Array, Image
from appliance.iris.patch import surroundings
from appliance.iris.robust import middle
from appliance.wire.geometry import Ellipse

_WIDEST = 25  # pixels: slower changes are the scene's
_FAINTEST = 1.5  # grey levels: a print's bands, which may be aligned with the sensor, are fainter than this
_FEW_ROWS = 64  # enough rows to show that an image has no stripes
_DETAIL = (np.eye(_WIDEST)[_WIDEST // 2] - cv2.getGaussianKernel(_WIDEST, 4).T).astype(np.float32)


def stripes(image: Image) -> Array | None:
    """What the sensor adds to each pixel, if it has stripes."""
    columns, rows = _offsets(image), _offsets(image.T)
    if columns is None and rows is None:
        return None
    offsets = np.zeros(image.shape, np.float32)
    if columns is not None:
        offsets += columns
    if rows is not None:
        offsets += rows[:, None]
    return offsets


def without_stripes(image: Image, iris: Ellipse) -> Image:
    """Removes the sensor's stripes from the image, but only around the iris."""
    near = surroundings(iris, 1.3)
    if (offsets := stripes(image[near])) is None:
        return image
    cleaned = image.copy()
    cleaned[near] = cv2.subtract(image[near], offsets, dtype=cv2.CV_8U)
    return cleaned


def _offsets(image: Image) -> Array | None:
    """Each column's offset, or None. Unlike lashes and lids, stripes are the same in both image halves."""
    if min(image.shape) < _WIDEST or _strength(_means(image[:: len(image) // _FEW_ROWS + 1])) < _FAINTEST:
        return None
    upper, lower = map(_means, np.array_split(image, 2))
    if _strength(upper + lower) < 2.5 * _strength(upper - lower):
        return None
    # Means are quick, but edges bias them, so the offsets come from medians.
    offsets: Array = np.median(_detail(image.astype(np.float32)), axis=0)
    return offsets if middle(np.abs(offsets)) >= _FAINTEST else None


def _means(image: Image) -> Array:
    return np.add.reduce(image.astype(np.float32), keepdims=True) / len(image)


def _strength(line: Array) -> float:
    return middle(np.abs(_detail(line)))


def _detail(lines: Array) -> Array:
    return cv2.filter2D(lines, -1, _DETAIL)
