"""Waits for a whole iris to stretch with its pupil, as nothing rigid does. docs/life.md explains the rule."""

import itertools
import math

import numpy as np

from appliance.decision.cue import Answer, Observation
from appliance.decision.pupil_track import PupilTrack
from appliance.iris.registration import IrisView, register
from appliance.iris.stretch import Stretch, measure_stretch
from appliance.model.life_spec import LifeSpec
from appliance.wire.decision import Reason

_PERIOD = 0.09  # seconds between two tries: a little under a tenth, so that no frame is missed at that rate
_LEAST_STAGE = 0.0015  # in iris radii: two frames of one print differ by less


class LifeCue:
    """Life belongs to the iris that showed it. Only frames that register to that iris share in it."""

    def __init__(self, spec: LifeSpec) -> None:
        self._spec, self._track = spec, PupilTrack(spec)
        self._living: IrisView | None = None  # the view in which life was last shown
        self._in_view = False  # whether the last bona fide frame showed that iris
        self._shown_at = self._tried_at = -math.inf
        self._still_at, self._still_error = (
            -math.inf,
            math.inf,
        )  # of an outer ring that was seen to stay still
        # A long look back finds a slow move, and a short one leaves out an earlier glance.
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
            self._tried_at = now
            stretch = _stage_by_stage(views)
            if stretch and self._outweighs_stillness(stretch, now) and is_living(stretch, self._spec):
                self._living, self._in_view, self._shown_at = view, True, now
                self._track.clear()  # a move counts once

    def _outweighs_stillness(self, stretch: Stretch, now: float) -> bool:
        """Once the outer ring was seen to stay still, only a more precise measurement can overrule that.

        Otherwise a print with a hole would get a new chance with every small and noisy move of the pupil.
        """
        if stretch.edge < self._spec.least_move:
            return False
        share, error = stretch.rings.sizes[-1] / stretch.edge, stretch.rings.errors[-1] / stretch.edge
        if now - self._still_at <= self._spec.stillness_lasts and error > self._still_error:
            return False
        if share + error < self._spec.least_share:
            self._still_at, self._still_error = now, error
        return True


def _stage_by_stage(views: list[IrisView]) -> Stretch | None:
    """The stretch over a whole move. None unless the texture went the same way in each of its stages."""
    total = None
    for wide, narrow in itertools.pairwise(views):
        stage = measure_stretch(wide, narrow)
        if stage is None or not stage.whole.sizes[0] >= max(stage.whole.errors[0], _LEAST_STAGE):
            return None
        total = total + stage if total else stage
    return total


def is_living(stretch: Stretch, spec: LifeSpec) -> bool:
    """Whether the texture followed the pupil's edge everywhere, and no farther than an iris does."""
    edge, rings, sectors = stretch.edge, stretch.rings, stretch.sectors
    least = spec.least_share * edge
    every_ring_moved = np.all(rings.sizes >= np.maximum(least, rings.errors))
    # Lids hide some sectors, so a sector counts only where it clearly stayed behind.
    no_sector_stayed = np.all(sectors.sizes + 1.5 * sectors.errors >= least)
    is_no_magnifier = (
        np.all(rings.sizes <= edge * np.array(spec.most_shares))
        and stretch.zoom <= spec.most_zoom * edge
        and np.linalg.norm(stretch.bend) <= spec.most_bend * edge
    )
    return bool(edge >= spec.least_move and every_ring_moved and no_sector_stayed and is_no_magnifier)
