"""A pupil's size through one unbroken view, and the smooth moves in it."""

import itertools
from collections import deque
from typing import NamedTuple

import numpy as np

from appliance.core.arrays import Array
from appliance.iris.registration import IrisView
from appliance.model.life_spec import LifeSpec

_JITTER = 0.005  # in iris radii: how far noise and a saccade change the measured size between two frames
_LEAST_STAGE = 0.002  # in iris radii
_QUICK = 0.07  # seconds between two frames, below which frames count as coming quickly
_CLOSEST = 0.025  # seconds between two samples, so that a fast camera costs no more and gives no more tries


class _Sample(NamedTuple):
    time: float
    size: float
    view: IrisView


class PupilTrack:
    def __init__(self, spec: LifeSpec) -> None:
        self._spec = spec
        self._samples: list[_Sample] = []
        self._recent: deque[tuple[float, float]] = deque()  # times and sizes

    def clear(self) -> None:
        self._samples = []

    def wants(self, now: float) -> bool:
        return not self._samples or now - self._samples[-1].time >= _CLOSEST

    def add(self, now: float, view: IrisView) -> None:
        """After a gap, or a jump that no pupil can make, the track starts again."""
        size, spec = view.boundaries.dilation, self._spec
        if self._samples:
            elapsed, step = now - self._samples[-1].time, abs(size - self._samples[-1].size)
            if elapsed > spec.longest_gap or step > 2 * _JITTER + spec.fastest * elapsed:
                self.clear()
        self._samples = [each for each in self._samples if now - each.time <= spec.longest_move]
        self._samples.append(_Sample(now, size, view))
        self._recent.append((now, size))
        while now - self._recent[0][0] > spec.memory:
            self._recent.popleft()

    @property
    def widest(self) -> float:
        """The pupil's largest size in the last `memory` seconds, up to `most_remembered`."""
        return min(max(size for _, size in self._recent), self._spec.most_remembered)

    @property
    def span(self) -> float:
        """The difference between the largest and the smallest size in the track."""
        sizes = [each.size for each in self._samples]
        return max(sizes) - min(sizes) if sizes else 0.0

    @property
    def still_since(self) -> float:
        """When the pupil reached its present size."""
        size = self._samples[-1].size
        *_, first = itertools.takewhile(lambda each: abs(each.size - size) <= _JITTER, self._samples[::-1])
        return first.time

    def move(self, since: float) -> list[IrisView] | None:
        """The largest smooth move that ends now, as the views between its stages, widest pupil first."""
        samples, spec = [each for each in self._samples if each.time >= since], self._spec
        times, sizes = np.array([each[:2] for each in samples]).T
        moves = np.abs(sizes - sizes[-1])[: -spec.stages]
        steps, intervals = np.abs(np.diff(sizes)), np.diff(times)
        for start in np.argsort(-moves)[: np.count_nonzero(moves >= spec.least_move)]:
            speed = moves[start] / (times[-1] - times[start])
            if (steps[start:] > _JITTER + spec.most_surge * speed * intervals[start:]).any():
                continue
            # If every step is smaller than a stage, the sizes already show the stages, so two are enough.
            count = 2 if steps[start:].max() < moves[start] / (spec.stages + 1) else spec.stages
            # At a high frame rate any true move can be cut evenly, so a small stage is only noise.
            least = moves[start] / (2 * count) if intervals[start:].mean() < _QUICK else 0
            if marks := _divide(sizes[start:], count, max(least, _LEAST_STAGE)):
                views = [samples[start + mark].view for mark in marks]
                return views if sizes[start] > sizes[-1] else views[::-1]
        return None


def _divide(sizes: Array, stages: int, least: float) -> list[int] | None:
    """The places that cut a move into stages of about equal size. None if one is under `least`."""
    marks = [0]
    for left in range(stages, 0, -1):
        target = sizes[marks[-1]] + (sizes[-1] - sizes[marks[-1]]) / left
        first = marks[-1] + 1 if left > 1 else len(sizes) - 1
        marks.append(first + int(np.abs(sizes[first : len(sizes) - left + 1] - target).argmin()))
    onwards = np.diff(sizes[marks]) * np.sign(sizes[-1] - sizes[0])
    return marks if onwards.min() >= least else None
