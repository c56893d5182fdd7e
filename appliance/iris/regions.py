"""The region tensors of Nguyen et al. (Sensors 18(8):2601, 2018): inner ring, outer ring, whole iris."""

from functools import cache
from typing import Annotated, Literal

import cv2
import numpy as np
from msgspec import Meta, Struct

from appliance.core.arrays import Array, Image
from appliance.iris.bands import without_bands
from appliance.iris.patch import Window, sample
from appliance.iris.retinex import retinex
from appliance.iris.stripes import without_stripes
from appliance.wire.geometry import Boundaries, Ellipse

Channels = Literal["gray", "retinex", "fusion"]
REGIONS = ("inner", "outer", "whole")

_INNER_START = 0.5  # of the pupil's radius: the pupil's edge is evidence too
_OUTER_END = 1.1  # of the iris's radius
_REACH = 1.12
# Each channel's Retinex scale, as an index; None is plain grey.
_CHANNELS = {"gray": (None, None, None), "retinex": (0, 1, 2), "fusion": (None, 0, 1)}

_Side = Annotated[int, Meta(ge=8, le=1024)]
_Sigma = Annotated[float, Meta(ge=0.5, le=256)]


class Preprocessing(Struct, frozen=True, forbid_unknown_fields=True):
    """How pixels become tensors, including what the paper leaves open."""

    channels: Channels = "fusion"
    ring: tuple[_Side, _Side] = (32, 384)  # radii by angles
    box: _Side = 100
    # The iris and its margin are first resampled to this side, and the sigmas are in those pixels.
    canvas: _Side = 224
    black_offset: Annotated[float, Meta(gt=0)] = 8.0  # added to grey, so that Retinex does not amplify noise
    retinex_sigmas: tuple[_Sigma, _Sigma, _Sigma] = (10.0, 15.0, 20.0)
    retinex_gain: float | tuple[float, float, float] = 3.0  # for all the sigmas, or for each
    # Through tanh, a high gain can bring out a print's faint bands while lashes and glints stay in range.
    retinex_limited: bool = False
    destripe: bool = False  # first take away the sensor's stripes, where it has any
    deband: bool = False  # before the stripes, take away the bands of a flickering lamp

    def shape(self, region: str) -> tuple[int, int, int, int]:
        return (1, 3, self.box, self.box) if region == "whole" else (1, 3, *self.ring)


# The preprocessing of the starter model, and of every model that is trained from it.
COMPACT = Preprocessing(
    ring=(24, 256),
    box=96,
    canvas=160,
    black_offset=16.0,
    retinex_sigmas=(10.0, 2.5, 20.0),
    retinex_gain=(4.0, 20.0, 3.0),
    retinex_limited=True,
    destripe=True,
    deband=True,
)


def region_tensors(image: Image, boundaries: Boundaries, how: Preprocessing) -> dict[str, Array]:
    """The canvas shows the iris as if from straight ahead, so the regions follow its ellipses."""
    pupil, iris = boundaries.ellipses
    if how.deband:
        image = without_bands(image, iris)
    if how.destripe:
        image = without_stripes(image, iris)
    window = Window.facing(iris, _REACH, how.canvas)
    grey = window.cut(image).astype(np.float32)
    pupil, iris = window.to_patch(pupil), window.to_patch(iris)
    (inner_x, outer_x), (inner_y, outer_y) = _ring_grids(pupil, iris, *how.ring)
    margin = round(how.canvas / 2 - iris.r)
    box = slice(margin, how.canvas - margin)
    # Bilinear sampling is several times quicker, and hardly aliases below a factor of two.
    shrink = cv2.INTER_AREA if how.canvas - 2 * margin >= 2 * how.box else cv2.INTER_LINEAR
    tensors = {region: np.empty(how.shape(region), np.float32) for region in REGIONS}
    inner, outer, whole = tensors.values()
    for channel, scale in enumerate(_CHANNELS[how.channels]):
        plane = _plane(grey, scale, how)
        sample(plane, inner_x, inner_y, into=inner[0, channel])
        sample(plane, outer_x, outer_y, into=outer[0, channel])
        cv2.resize(plane[box, box], (how.box, how.box), whole[0, channel], interpolation=shrink)
    return tensors


def _plane(grey: Array, scale: int | None, how: Preprocessing) -> Array:
    if scale is None:
        return grey / 127.5 - 1
    plane = retinex(grey + how.black_offset, how.retinex_sigmas[scale])
    plane *= how.retinex_gain[scale] if isinstance(how.retinex_gain, tuple) else how.retinex_gain
    return np.tanh(plane, plane) if how.retinex_limited else plane


def _ring_grids(pupil: Ellipse, iris: Ellipse, rows: int, columns: int) -> Array:
    """By x and y, by inner and outer ring, by row and by column.

    Rows run outward. Columns run clockwise from the top, so that the seam lies under the upper lid. Between
    the two boundaries, each row's centre and shape move linearly from the pupil's to the iris's.
    """
    (x, y, r, p, q), (steps, directions) = pupil.terms, _ring_tables(rows, columns)
    radii = steps @ (_INNER_START * r, (r + iris.r) / 2, _OUTER_END * iris.r)
    knots = (0, r, iris.r)
    moved, oval = np.interp(radii, knots, (0, 0, 1)), np.interp(radii, knots, (0, 1, 0))
    by_row = np.array([np.ones(2 * rows), moved, radii, oval], np.float32)
    # What each of those four adds to x and to y: by itself, times the sine, and times the cosine.
    across = [(x, 0, 0), (iris.x - x, 0, 0), (0, 1, 0), (0, p, -q)]
    down = [(y, 0, 0), (iris.y - y, 0, 0), (0, 0, -1), (0, q, p)]
    return (by_row.T @ (np.array([across, down], np.float32) @ directions)).reshape(2, 2, rows, columns)


@cache
def _ring_tables(rows: int, columns: int) -> tuple[Array, Array]:
    """Each row's shares of the rings' three rims, and each column's direction."""
    rims, angles = np.eye(3), np.linspace(0, 2 * np.pi, columns, endpoint=False)
    steps = np.vstack([np.linspace(rims[0], rims[1], rows), np.linspace(rims[1], rims[2], rows)])
    return steps, np.array([np.ones(columns), np.sin(angles), np.cos(angles)], np.float32)
