"""Finds which places and regions of a picture moved its margin. It needs only forward passes."""

from collections.abc import Sequence

import cv2
import numpy as np

from appliance.analysis.analyser import Analyser
from appliance.core.arrays import Array, Image
from appliance.model.classifier import Features
from appliance.model.manifest import VggSpec
from appliance.wire.geometry import Boundaries

_CELLS = 12  # a side
_REACH = 1.1  # of the iris's radius, as far as the regions go
_SMOOTHING = 0.05  # of the iris's radius: it takes away dots, fibres and bands, and leaves the eye's shape
_STEPS = 8


class Attribution:
    """Integrated gradients in feature space, along the path from the other class to this picture.

    The path starts at the model's known cases: at the live eye for an attack, and at the attacks' mean for a
    live eye. The gradient at the picture alone would mislead, because the margin is flat around an obvious
    attack.
    """

    def __init__(self, analyser: Analyser, image: Image, boundaries: Boundaries) -> None:
        self._model, self._extractor = analyser.model, analyser.extractor
        self._image, self._boundaries = image, boundaries
        self.features = self._extractor.features(image, boundaries)
        live, *attacks = (self._model.cases[index] for index in np.argsort(self._model.known_margins))
        others = [live] if self._model.classifier.scores(self.features)[0] >= 0.5 else attacks
        starts = [self._extractor.features(case.image, case.boundaries) for case in others]
        self._start = {name: np.mean([each[name] for each in starts], axis=0) for name in self.features}

    def shares(self) -> dict[str, float]:
        """Each region's or scale's share of the margin's change. Positive means attack; sizes sum to 1."""
        whole = {name: (each - self._start[name]) / _STEPS for name, each in self.features.items()}
        pushes = self._pushes([{name: each * (name == own) for name, each in whole.items()} for own in whole])
        return dict(zip(whole, (pushes / (np.abs(pushes).sum() or 1)).tolist(), strict=True))

    def heat(self) -> Array:
        """For each pixel: how much the texture of its cell adds to the margin."""
        image, cells = self._image, self._cells()
        smooth = cv2.GaussianBlur(image, (0, 0), _SMOOTHING * self._boundaries.iris.r)
        changed, changes = image.copy(), []
        for area, weight in cells:
            changed[area] = np.rint(image[area] * (1 - weight) + smooth[area] * weight)
            without = self._extractor.features(changed, self._boundaries)
            changes.append({name: each - without[name] for name, each in self.features.items()})
            changed[area] = image[area]
        heat = np.zeros(image.shape, np.float32)
        for (area, weight), push in zip(cells, self._pushes(changes), strict=True):
            heat[area] += push * weight
        return heat

    def _pushes(self, changes: Sequence[Features]) -> Array:
        """What each change of the features adds to the margin, on average along the way."""
        halves = {name: np.vstack([each[name] for each in changes]) / 2 for name in self.features}
        pushes = np.zeros(len(changes))
        for share in (np.arange(_STEPS) + 0.5) / _STEPS:
            here = {
                name: start + share * (self.features[name] - start) for name, start in self._start.items()
            }
            for sign in (1, -1):
                moved = {name: here[name] + sign * half for name, half in halves.items()}
                pushes += sign * self._model.classifier.margins(moved)
        return pushes / _STEPS

    def _cells(self) -> list[tuple[tuple[slice, slice], Array]]:
        """A grid over what the model looks at. A cell is an area, and weights that fade into the next."""
        iris, (height, width) = self._boundaries.ellipses[1], self._image.shape
        if isinstance(self._model.extractor, VggSpec):
            spans = [(centre - _REACH * iris.a, centre + _REACH * iris.a) for centre in (iris.y, iris.x)]
        else:
            spans = [(0, height), (0, width)]
        rows, columns = (_strips(*span, length) for span, length in zip(spans, (height, width), strict=True))
        return [((down, across), np.outer(tall, wide)) for down, tall in rows for across, wide in columns]


def _strips(start: float, end: float, length: int) -> list[tuple[slice, Array]]:
    step, strips = (end - start) / _CELLS, []
    for centre in start + step * (np.arange(_CELLS) + 0.5):
        weights = np.clip(2 - 3 * np.abs(np.arange(length) - centre) / step, 0, 1)
        if len(inside := np.flatnonzero(weights)):
            strips.append((slice(inside[0], inside[-1] + 1), weights[inside]))
    return strips
