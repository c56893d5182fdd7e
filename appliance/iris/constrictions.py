"""Finds the moments at which a pupil narrows. Times are in seconds."""

from typing import NamedTuple

import numpy as np

from appliance.core.arrays import Array

SEEN_AFTER = 0.25  # a constriction is found only when the samples reach this far past its middle

_STEP = 0.01
_REACH = 55  # steps on each side of a moment that are fitted
_OFFSETS = _STEP * np.arange(-_REACH, _REACH + 1)
_SHAPE = -np.clip(_OFFSETS / 0.35, -0.5, 0.5)  # a fall by 1 that takes 0.35 s, as after a short pulse
_TAPER = np.hanning(_OFFSETS.size) ** 0.5  # so that the fit does not jump as a sample enters its reach
_FEWEST_SAMPLES = 3


class Constriction(NamedTuple):
    time: float  # of its middle
    depth: float  # as a share of the pupil's radius


def find_constrictions(times: Array, sizes: Array) -> list[Constriction]:
    """Around each moment it fits a steady drift and a short fall, and keeps the moments where that fits best.

    The samples may be uneven, so a blink or a dropped frame hardly moves a constriction.
    """
    steps = np.rint((times - times[0]) / _STEP).astype(int) + _REACH
    counts, logs = (np.bincount(steps, each, steps[-1] + _REACH + 1) for each in (None, np.log(sizes)))

    def total(values: Array, weights: Array) -> Array:
        return np.correlate(values, weights * _TAPER, "valid")

    ones = np.ones_like(_OFFSETS)
    count = total(counts, ones) + 1e-9

    def covariance(values: Array, first: Array, second: Array) -> Array:
        return total(values, first * second) - total(values, first) * total(counts, second) / count

    # Least squares, with the drift taken out of both the fall and the sizes.
    overlap = covariance(counts, _SHAPE, _OFFSETS)
    slope = overlap / (covariance(counts, _OFFSETS, _OFFSETS) + 1e-9)
    weight = np.maximum(covariance(counts, _SHAPE, _SHAPE) - slope * overlap, 1e-9)
    depths = (covariance(logs, ones, _SHAPE) - slope * covariance(logs, ones, _OFFSETS)) / weight
    clarity = np.where(count >= _FEWEST_SAMPLES, depths * np.sqrt(weight), 0)
    nearby = np.lib.stride_tricks.sliding_window_view(np.pad(clarity, _REACH), _OFFSETS.size)
    peaks = np.flatnonzero((nearby.argmax(1) == _REACH) & (clarity > 0))
    found = (Constriction(float(times[0] + _STEP * each), float(depths[each])) for each in peaks)
    return [each for each in found if times[0] + SEEN_AFTER <= each.time <= times[-1] - SEEN_AFTER]
