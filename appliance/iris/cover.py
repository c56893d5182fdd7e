"""The lids and the glare over one eye, as the learned locator sees them."""

import math

import numpy as np

from appliance.core.arrays import Array
from appliance.iris.patch import Window, sample
from appliance.wire.geometry import Circle, Ellipse
from appliance.wire.mask import CELLS, Mask


class Cover:
    """`opening` and `glare` are the outliner's logits for each cell of its `view`."""

    def __init__(self, view: Window, opening: Array, glare: Array) -> None:
        self._opening, self._glare, self._hidden = opening, glare, np.maximum(-opening, glare)
        # From the image's pixels to those of the logits.
        self._scale, centre = view.scale * len(opening) / view.size, (len(opening) - 1) / 2
        self._shift = centre - view.around.x * self._scale, centre - view.around.y * self._scale

    def hidden_at(self, x: Array, y: Array) -> Array:
        """The logits that a lid or glare hides these points of the image."""
        return sample(self._hidden, x * self._scale + self._shift[0], y * self._scale + self._shift[1])

    def within(self, window: Window) -> tuple[Array, Array]:
        """Which of the window's pixels lie between the lids, and which under glare."""
        own = self._own(window)
        return own.resample(self._opening) >= 0, own.resample(self._glare) > 0

    def mask(self, iris: Ellipse) -> Mask:
        reach = math.ceil(iris.a) + 1
        left, top = round(iris.x) - reach, round(iris.y) - reach
        square = Window(Circle(left + reach - 0.5, top + reach - 0.5, reach), 1, CELLS)
        return Mask.of(left, top, 2 * reach, self._own(square).resample(self._hidden) > 0)

    def _own(self, window: Window) -> Window:
        """The same window, in the pixels of the logits."""
        around = window.around.mapped(self._scale, *self._shift)
        return Window(around, window.reach, window.size, window.foreshortening)
