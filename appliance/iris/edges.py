"""Circular edge detection: the circle near a guess across which grey rises most consistently."""

from dataclasses import dataclass

import cv2
import numpy as np

from appliance.core.arrays import Array, Image
from appliance.iris.patch import Window, log_grey, sample, without_glints
from appliance.iris.robust import middle, weighted_fit
from appliance.wire.geometry import Circle

_FULL_VOTE = 2 / 3  # what a ray gives at the typical edge strength
_RIDGE = 0.1 * np.eye(3)  # keeps the voted circle in any direction that the visible rays do not pin down


@dataclass(frozen=True)
class Edge:
    circle: Circle
    support: float  # how much of the outline is an edge: 1 for all of it, about 0 for texture
    contrast: float  # the typical step in log grey across it
    crispness: float  # 1 for a step between two even greys, 0 for a slope


class EdgeDetector:
    """Searches a log-polar picture of the guess's surroundings.

    There a circle is a wavy line whose shape depends on its offset alone, so one table of row shifts
    serves every radius.
    """

    def __init__(
        self,
        *,
        degrees: Array,  # the rays, clockwise from the right; the second half mirrors the first
        radii: tuple[float, float],  # in radii of the guess
        step: float,  # between radii, as a log ratio
        offset: float,  # how far the centre may move, in radii of the circle
        resolution: int,  # patch pixels to the guess's radius
        glint: int,  # in patch pixels
        gap: int,  # the grey difference is taken this many steps to either side
        faint: float,  # differences in log grey well below this are noise
        beyond: float = 0.0,  # edges within this radius are ignored: they belong to the pupil
    ) -> None:
        angles = np.radians(np.concatenate([degrees, 180 - degrees]))
        self._rays = np.stack([np.cos(angles), np.sin(angles)], axis=1)
        self._design = np.vstack([self._rays.T, np.ones(len(angles))])
        self._step, self._glint, self._gap, self._faint = step, glint, gap, faint

        ticks = np.linspace(-offset, offset, 2 * round(offset / step / 1.5) + 1)
        self._offsets = np.array([(x, y) for x in ticks for y in ticks if np.hypot(x, y) <= 1.1 * offset])
        along = self._offsets @ self._rays.T
        across = (self._offsets**2).sum(axis=1, keepdims=True) - along**2
        shifts = np.rint(np.log(along + np.sqrt(1 - across)) / step).astype(int)

        self._margin = int(np.abs(shifts).max()) + 3 * gap
        self._count = round(np.log(radii[1] / radii[0]) / step) + 1
        self._radii = radii[0] * np.exp(step * np.arange(-self._margin, self._count + self._margin))
        self._starts = shifts + self._margin + np.arange(len(angles))[None] * len(self._radii)
        self._size = 2 * round(radii[1] * (1 + offset) * resolution)
        self._reach = self._size / 2 / resolution
        self._points = (self._rays.T[:, :, None] * self._radii).astype(np.float32)
        self._spoken_for = int(np.searchsorted(self._radii, beyond))
        self._grid = (self._size - 1) / 2 + resolution * self._points

    def find(self, image: Image, guess: Circle) -> Edge:
        rise = self._rise(image, guess)
        # Saturating each ray's vote lets a faint, whole circle beat a strong piece of eyelid.
        knee = max(0.5 * middle(rise.max(axis=1)), self._faint)
        votes = rise / (np.abs(rise) + knee)
        # Every run of `_count` votes, as a view. numpy's own helper for that costs more than the sums do.
        runs: Array = np.ndarray(
            (votes.size - self._count + 1, self._count), votes.dtype, votes, 0, votes.strides[-1:] * 2
        )
        lines = runs[self._starts]
        half = len(self._rays) // 2
        left, right = lines[:, :half].sum(axis=1), lines[:, half:].sum(axis=1)
        # The weaker side counts three times: a lid's corner has one edge, an iris has two.
        totals = left + right + 2 * np.minimum(left, right)
        which, radius = divmod(int(totals.argmax()), self._count)

        rises, cells = rise.ravel(), self._starts[which] + radius
        voted = np.append(self._offsets[which], 1) * self._radii[self._margin + radius]
        x, y, r = self._fit(rises, cells, voted)
        contrast = middle(rises[cells])
        beside = np.maximum(np.abs(rises[cells - 2 * self._gap]), np.abs(rises[cells + 2 * self._gap]))
        return Edge(
            Circle(x, y, r).mapped(guess.r, guess.x, guess.y),
            support=float(totals[which, radius]) / (4 * half) / _FULL_VOTE,
            contrast=contrast,
            crispness=middle(rises[cells] - beside) / max(contrast, self._faint),
        )

    def _rise(self, image: Image, guess: Circle) -> Array:
        """The outward step in log grey, by ray and radius."""
        patch = without_glints(Window(guess, self._reach, self._size).cut(image), self._glint)
        polar = sample(log_grey(patch), *self._grid)
        gap = self._gap
        rise = np.zeros_like(polar)
        rise[:, gap:-gap] = polar[:, 2 * gap :] - polar[:, : -2 * gap]
        rise[:, : self._spoken_for] = 0
        # What lies beyond the image's edge has no vote.
        x, y = guess.r * self._points[0] + guess.x, guess.r * self._points[1] + guess.y
        return cv2.blur(rise, (3, 1)) * ((x > 0) & (x < image.shape[1]) & (y > 0) & (y < image.shape[0]))

    def _fit(self, rises: Array, cells: Array, voted: Array) -> Array:
        """Refines the voted (x, y, r) by least squares on each ray's own edge."""
        near = np.arange(-self._gap - 1, self._gap + 2)
        strength = np.maximum(rises[cells[:, None] + near], 0) ** 2 + 1e-12
        moves = strength @ near / strength.sum(axis=1)
        points = self._rays * (self._radii[cells % len(self._radii)] * np.exp(self._step * moves))[:, None]
        residuals = np.hypot(*(points - voted[:2]).T) - voted[2]
        peaks = strength.max(axis=1)
        return voted + weighted_fit(self._design, peaks / (peaks + middle(peaks)), residuals, _RIDGE)
