"""Finds the moments at which a pupil begins to narrow."""

from typing import NamedTuple

import numpy as np

from appliance.core.arrays import Array

WINDOW = 0.25  # seconds on each side of a moment: about as long as a reflex keeps its speed
_STEP = 0.01  # seconds between the moments that are tried
_FEWEST_SAMPLES = 4


class Onset(NamedTuple):
    time: float
    speed: float  # what the narrowing gains, in pupil radii a second


def find_onsets(times: Array, sizes: Array) -> list[Onset]:
    """Around each moment it fits two straight lines that meet there. An onset is where the bend is clearest.

    The samples may be uneven, so a blink or a dropped frame does not move an onset.
    """
    moments = np.arange(times[0], times[-1], _STEP)
    offsets = times - moments[:, None]
    inside = np.abs(offsets) <= WINDOW
    counts = np.maximum(inside.sum(1, keepdims=True), 1)

    def centred(values: Array) -> Array:
        return inside * (values - (inside * values).sum(1, keepdims=True) / counts)

    # The bend is what is left of a hinge once a straight line is taken out of it.
    line, hinge = centred(offsets), centred(np.maximum(offsets, 0))
    bend = hinge - line * ((hinge * line).sum(1) / ((line**2).sum(1) + 1e-12))[:, None]
    weight = (bend**2).sum(1) + 1e-9
    speeds = np.where(counts[:, 0] >= _FEWEST_SAMPLES, -(bend @ np.log(sizes)) / weight, 0)
    clarity = speeds * np.sqrt(weight)
    reach = round(WINDOW / _STEP)
    nearby = np.lib.stride_tricks.sliding_window_view(np.pad(clarity, reach), 2 * reach + 1)
    peaks = np.flatnonzero((nearby.argmax(1) == reach) & (clarity > 0))
    return [Onset(float(moments[each]), float(speeds[each])) for each in peaks]
