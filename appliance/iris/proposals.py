"""Where the finder looks, and the irises that it proposes there."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from appliance.core.arrays import Array
from appliance.iris.patch import Window
from appliance.iris.views import CELL, FINDER_SIZE, TYPICAL_RADIUS
from appliance.wire.geometry import Circle

_SHARP_ENOUGH = 1280  # pixels a side: in a larger view, the smallest iris that we judge is too small to find
_SMALL = 10  # an iris's radius, in the finder's pixels
_OVERLAP = 0.2
_MOST_TILES = 2  # along each side, to bound the cost
_NEIGHBOURS = np.ones((3, 3), np.uint8)


@dataclass(frozen=True)
class Proposal:
    iris: Circle
    logit: float
    is_small: bool  # in the view that gave it


def close_up(iris: Circle) -> Window:
    return Window(iris, FINDER_SIZE / 2 / TYPICAL_RADIUS, FINDER_SIZE)


def whole(height: int, width: int) -> Window:
    return Window(Circle((width - 1) / 2, (height - 1) / 2, max(height, width) / 2), 1, FINDER_SIZE)


def tiles(height: int, width: int) -> list[Window]:
    """Closer views of a large picture. A small one has none."""
    if max(height, width) <= _SHARP_ENOUGH:
        return []
    side = max(_SHARP_ENOUGH, max(height, width) / (_MOST_TILES - (_MOST_TILES - 1) * _OVERLAP))

    def centres(length: int) -> list[float]:
        count = math.ceil((length - side) / (side * (1 - _OVERLAP)) - 1e-6) + 1
        return np.linspace(side / 2, length - side / 2, count).tolist() if count > 1 else [length / 2]

    return [Window(Circle(x, y, side / 2), 1, FINDER_SIZE) for y in centres(height) for x in centres(width)]


def proposals(window: Window, cells: Array, least: float) -> list[Proposal]:
    """Each peak of the finder's output whose logit is at least `least`."""
    logits, pitch, middle = cells[0], CELL / window.scale, (len(cells[0]) - 1) / 2
    found = []
    for row, column in np.argwhere(logits >= np.maximum(cv2.dilate(logits, _NEIGHBOURS), least)).tolist():
        logit, dx, dy, size = cells[:, row, column].tolist()
        x, y = window.around.x + (column + dx - middle) * pitch, window.around.y + (row + dy - middle) * pitch
        radius = TYPICAL_RADIUS * math.exp(size)
        found.append(Proposal(Circle(x, y, radius / window.scale), logit, radius < _SMALL))
    return found
