"""Waits for a whole iris to stretch with its pupil, as nothing rigid does. docs/life.md explains the rule."""

import itertools
import math
from functools import lru_cache, partial

import numpy as np

from appliance.decision.cue import Answer, Observation
from appliance.decision.pupil_track import PupilTrack
from appliance.iris.registration import IrisView, register
from appliance.iris.stretch import Stretch, measure_stages, measure_stretch
from appliance.model.life_spec import LifeSpec
from appliance.wire.decision import Reason

_PERIOD = 0.09  # seconds between two tries: under 0.1, so that at 10 frames a second each frame gets a try


class LifeCue:
    """Looks for proof of life. The proof counts only for frames that match the iris which gave it."""

    def __init__(self, spec: LifeSpec) -> None:
        self._spec, self._track = spec, PupilTrack(spec)
        self._living: IrisView | None = None  # the view in which life was last shown
        self._in_view = False  # whether the last bona fide frame showed that iris
        self._shown_at = self._tried_at = -math.inf
        self._refused: list[tuple[float, Stretch]] = []  # recent moves, with their times
        self._measure = lru_cache(16)(measure_stretch)  # one try often shares its stages with the last
        # Tries alternate: a long window finds a slow move, and a short one leaves out an earlier glance.
        self._looks_back = itertools.cycle((spec.longest_move, spec.longest_move / 2))

    def observe(self, seen: Observation) -> Answer:
        now, analysis = seen.time, seen.analysis
        if now - self._shown_at > self._spec.lasts:
            self._living, self._in_view = None, False
        if analysis.reason is Reason.NO_IRIS:
            self._track.clear()
        bona_fide = analysis.score is not None and analysis.score < 0.5
        if bona_fide and analysis.boundaries and (self._living or self._track.wants(now)):
            with analysis.timing("life"):
                self._look(now, IrisView(seen.image, analysis.boundaries, analysis.cover))
        return Answer(progress=1.0 if self._in_view else min(self._track.span / self._spec.least_move, 0.99))

    def _look(self, now: float, view: IrisView) -> None:
        self._in_view = self._living is not None and register(self._living, view).same_iris
        if not self._track.wants(now):
            return
        self._track.add(now, view)
        is_fresh = self._in_view and now - self._shown_at < self._spec.lasts / 2
        if is_fresh or now - self._tried_at < _PERIOD:
            return
        if views := self._track.move(since=now - next(self._looks_back)):
            # Life dates from the move's end, so a picture that follows the move does not prolong it.
            self._tried_at, ended_at = now, self._track.still_since
            if now - ended_at > self._spec.lasts:
                return
            stretch = measure_stages(views, partial(self._measure, widest=self._track.widest))
            if stretch and self._proves_life(stretch, now):
                self._living, self._in_view, self._shown_at = view, True, ended_at
                self._refused.clear()
                self._track.clear()  # a move counts once
                self._measure.cache_clear()

    def _proves_life(self, stretch: Stretch, now: float) -> bool:
        """The move must pass alone, and also summed with recently refused moves, so retries gain little."""
        if stretch.edge < self._spec.least_move or not np.isfinite(stretch.rings.errors).all():
            return False
        spec = self._spec
        self._refused = [(then, each) for then, each in self._refused if now - then <= spec.memory]
        refused = [each for _, each in self._refused]
        is_covered = any(_outer_ring_stayed(each, spec) for each in refused)
        if not is_covered and is_living(stretch, spec) and is_living(sum(refused, stretch), spec):
            return True
        self._refused.append((now, stretch))
        return False


def _outer_ring_stayed(stretch: Stretch, spec: LifeSpec) -> bool:
    """Whether the outer ring clearly stayed behind, as under a print or a lens.

    The cue remembers such a move, because a later, smaller move may be too noisy to show the same.
    """
    return bool(stretch.rings.at_most[-1] < stretch.edge * spec.least_shares[-1])


def is_living(stretch: Stretch, spec: LifeSpec) -> bool:
    """Whether the texture followed the pupil's edge everywhere, and in the way that an iris does."""
    edge, rings, patches = stretch.edge, stretch.rings, stretch.patches
    # The noisier a ring's measurement is, the more it must show.
    needed = np.maximum(edge * np.array(spec.least_shares) + rings.errors / 2, rings.errors)
    every_ring_moved = np.all(rings.sizes >= needed)
    # Lids and noise hide some parts, so a part fails this test only if it clearly stayed behind.
    none_stayed = rings.at_most[1] >= edge * spec.least_middle_share and np.all(
        patches.at_most >= edge * spec.least_sector_share
    )
    in_every_direction = abs(stretch.squeeze) <= spec.most_squeeze * edge
    no_magnifier = (
        np.all(rings.sizes <= edge * np.array(spec.most_shares))
        and stretch.zoom <= spec.most_zoom * edge
        and np.linalg.norm(stretch.bend) <= spec.most_bend * edge
    )
    no_cross_fade = stretch.faded <= spec.most_faded * edge + spec.fade_error
    return bool(every_ring_moved and none_stayed and in_every_direction and no_magnifier and no_cross_fade)
