"""Square cut-outs at a fixed scale, which let everything downstream ignore the sensor's resolution."""

from functools import cache

import cv2
import numpy as np
from msgspec import Struct

from appliance.core.arrays import Array, Image
from appliance.wire.geometry import Circle, Ellipse, Terms

_LONGEST_ROW = 2**15 - 1  # that `cv2.remap` takes


class Window(Struct, frozen=True):
    """A circle's surroundings, out to `reach` radii, resampled to `size` pixels a side."""

    around: Circle
    reach: float
    size: int
    foreshortening: tuple[float, float] = (0.0, 0.0)  # to undo

    @classmethod
    def facing(cls, ellipse: Ellipse, reach: float, size: int) -> "Window":
        """The window in which the ellipse is a circle."""
        return cls(ellipse.circle, reach, size, foreshortening(ellipse.terms))

    @property
    def scale(self) -> float:
        """Patch pixels to one image pixel."""
        return self.size / (2 * self.reach * self.around.r)

    @property
    def centre(self) -> float:
        return (self.size - 1) / 2

    def to_patch(self, outline: Ellipse) -> Ellipse:
        x, y, r, p, q = outline.terms
        own_p, own_q = self.foreshortening
        x, y, centre = x - self.around.x, y - self.around.y, self.centre
        scale = self.scale / (1 - own_p * own_p - own_q * own_q)
        return Ellipse.from_terms(
            (
                centre + scale * (x - own_p * x - own_q * y),
                centre + scale * (y + own_p * y - own_q * x),
                scale * (r - own_p * p - own_q * q),
                scale * (p - own_p * r),
                scale * (q - own_q * r),
            )
        )

    def cut(self, image: Image) -> Image:
        """The patch. Beyond the image's edge, the edge repeats."""
        # Bilinear sampling aliases beyond a factor of two, so whole factors are averaged away first.
        pitch, around, (p, q) = 1 / self.scale, self.around, self.foreshortening
        step = min(int(pitch), *image.shape)
        if step < 2:
            return self._warp(image, around.x, around.y, pitch)
        half = self.reach * around.r * (1 + abs(p) + abs(q)) + step
        top, rows = _span(around.y, half, image.shape[0], step)
        left, columns = _span(around.x, half, image.shape[1], step)
        area = image[top : top + rows * step, left : left + columns * step]
        area = cv2.resize(area, (columns, rows), interpolation=cv2.INTER_AREA)
        x, y = (around.x - left + 0.5) / step - 0.5, (around.y - top + 0.5) / step - 0.5
        return self._warp(area, x, y, pitch / step)

    def glance(self, image: Image) -> Image:
        """Like `cut`, but from four samples for each pixel, so that a large window costs no more."""
        twice = Window(self.around, self.reach, 2 * self.size, self.foreshortening).resample(image)
        return cv2.resize(twice, (self.size, self.size), interpolation=cv2.INTER_AREA)

    def resample(self, picture: Array) -> Array:
        """Like `cut`, but with no protection against aliasing."""
        return self._warp(picture, self.around.x, self.around.y, 1 / self.scale)

    def _warp(self, image: Image, x: float, y: float, pitch: float) -> Image:
        p, q = self.foreshortening
        wide, tall, skew, centre = pitch * (1 + p), pitch * (1 - p), pitch * q, self.centre
        return cv2.warpAffine(
            image,
            np.array([[wide, skew, x - centre * (wide + skew)], [skew, tall, y - centre * (tall + skew)]]),
            (self.size, self.size),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )


def foreshortening(outline: Terms) -> tuple[float, float]:
    _, _, r, p, q = outline
    return p / r, q / r


def _span(centre: float, half: float, length: int, step: int) -> tuple[int, int]:
    """The first pixel, and the count of whole steps, that cover centre +- half inside an axis."""
    start = int(min(max(centre - half, 0), length - step))
    stop = int(min(max(centre + half + step + 1, start + step), length))
    return start, (stop - start) // step


def sample(patch: Array, x: Array, y: Array, into: Array | None = None) -> Array:
    """The greys at two tables of coordinates. Beyond the patch's edge, the edge repeats."""
    # OpenCV wakes its threads for any table of two rows or more, which costs more than a small one does.
    shape = (1, x.size) if x.size < _LONGEST_ROW else x.shape
    xs, ys = np.asarray(x, np.float32).reshape(shape), np.asarray(y, np.float32).reshape(shape)
    into = into if into is None else into.reshape(shape)
    return cv2.remap(patch, xs, ys, cv2.INTER_LINEAR, into, cv2.BORDER_REPLICATE).reshape(x.shape)


def holds(image: Image, x: float, y: float, reach: float) -> bool:
    """Whether all that is within reach of the point lies inside the image."""
    height, width = image.shape
    return reach <= x <= width - 1 - reach and reach <= y <= height - 1 - reach


@cache
def block(rows: int, columns: int) -> Image:
    """A shape to erode or dilate by."""
    return np.ones((rows, columns), np.uint8)


def without_glints(patch: Image, width: int) -> Image:
    """Bright spots narrower than `width` take the grey of their surroundings."""
    return cv2.morphologyEx(patch, cv2.MORPH_OPEN, block(width, width))


# The offset keeps sensor noise in the blacks from counting as contrast.
_LOG = np.log(np.arange(256, dtype=np.float32) + 16)


def log_grey(image: Image) -> Array:
    """Differences in this scale are contrast ratios, whatever the exposure."""
    return cv2.LUT(image, _LOG)


def surroundings(iris: Ellipse, radii: float) -> tuple[slice, slice]:
    """The rows and columns within that many radii of its centre."""
    x, y, reach = iris.x, iris.y, radii * iris.a
    return slice(max(int(y - reach), 0), int(y + reach)), slice(max(int(x - reach), 0), int(x + reach))
