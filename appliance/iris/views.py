"""What the locator's two networks see, and what their outputs mean. Training and locating share this."""

import cv2
import numpy as np

from appliance.core.arrays import Array, Image
from appliance.iris.patch import Window

# The finder sees a whole picture. Each cell of its output has a logit, an offset in cells, and a log radius.
FINDER_SIZE = 128
CELL = 8
SMALLEST_RADIUS = 4.5  # in the finder's pixels
TYPICAL_RADIUS = 16

# The outliner sees one eye. Its lengths are in radii of the circle that the view was cut around.
OUTLINER_SIZE = 96
OUTLINER_REACH = 1.6
PUPIL, IRIS = slice(0, 5), slice(5, 10)  # the terms of each ellipse
ERRORS = slice(10, 12)  # the logs of the errors that the outliner expects in the two ellipses
EYE = 12  # the logit that this is an eye
OUTLINE_LENGTH = 13

FLAT = 1.0  # in grey levels: added to a view's deviation, so that a blank view stays blank
_BLOCK = 8  # pixels a side, over which a change is averaged against noise
_LEAST_CHANGE = 0.1  # in deviations. Any more lets the pupil's outline lag, which delays the life cue.


def view(window: Window, image: Image) -> Array:
    """A network's input, which does not depend on exposure."""
    patch = window.glance(image)
    mean, deviation = cv2.meanStdDev(patch)
    return (patch.astype(np.float32)[None, None] - mean.item()) * (1 / (deviation.item() + FLAT))


def are_alike(one: Array, other: Array) -> bool:
    """Whether, between two of the outliner's views, no edge has moved by more than a fraction of a pixel."""
    change = cv2.blur(one[0, 0] - other[0, 0], (_BLOCK, _BLOCK))
    return cv2.norm(change, cv2.NORM_INF) < _LEAST_CHANGE
