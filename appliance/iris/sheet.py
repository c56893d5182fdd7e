"""Daugman's rubber sheet: a grid of points that is stretched between two ellipses."""

import numpy as np

from appliance.core.arrays import Array
from appliance.wire.geometry import Terms


class Sheet:
    """A row for each depth, from 0 on the inner ellipse to 1 on the outer, and a column for each angle.

    Every point is linear in the ellipses' terms, so two small matrix products place them all.
    """

    def __init__(self, depths: Array, angles: Array) -> None:
        """The angles are in radians, clockwise from the right."""
        self._shares = np.column_stack([1 - depths, depths]).astype(np.float32)
        self._directions = np.array([np.ones_like(angles), np.cos(angles), np.sin(angles)], np.float32)

    def between(self, *rims: Terms) -> tuple[Array, Array]:
        """The points' x and y. A second inner and outer ellipse add their rows below."""
        across: list[float] = []
        down: list[float] = []
        for x, y, r, p, q in rims:
            across += x, r + p, q
            down += y, q, r - p
        on_rims = np.array(across + down, np.float32).reshape(-1, 3).dot(self._directions)
        points = (self._shares @ on_rims.reshape(len(rims), 2, -1)).reshape(2, -1, on_rims.shape[1])
        return points[0], points[1]


def scaled(outline: Terms, factor: float) -> Terms:
    """The outline, scaled about its own centre."""
    x, y, r, p, q = outline
    return x, y, factor * r, factor * p, factor * q
