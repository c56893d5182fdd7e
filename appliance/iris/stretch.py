"""How far each part of an iris moved with its pupil, beyond what a flat picture of it could do."""

import itertools
import operator
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from appliance.core.arrays import Array
from appliance.iris.cross_fade import faded_share
from appliance.iris.registration import IrisView
from appliance.iris.warp import fit_warp

_CLEARLY = 1.5  # standard errors

_MOST_STAGE_SHARE = 1.5  # a misplaced limbus moves the texture much farther than the pupil's edge

# Two frames of one print differ by less than the larger of these.
_LEAST_STAGE = 0.0015  # in iris radii
_LEAST_OF_MOVE = 0.025  # as a share of the whole move


@dataclass(frozen=True)
class Moves:
    """How far the texture moved in some parts of an iris, with the standard errors.

    Each size is the move of the pupil's edge that would carry that part so far, if the iris were a rubber
    sheet held at the limbus. So in a living eye all of them are near the edge's own move.
    """

    sizes: Array
    errors: Array

    @property
    def at_most(self) -> Array:
        return self.sizes + _CLEARLY * self.errors

    def __add__(self, then: "Moves") -> "Moves":
        # Errors do not add up over stages: the noise of the frame that two stages share cancels.
        return Moves(self.sizes + then.sizes, np.maximum(self.errors, then.errors))


@dataclass(frozen=True)
class Stretch:
    """Lengths are in iris radii, and count inwards."""

    edge: float  # the move of the pupil's edge
    whole: Moves
    rings: Moves  # from the pupil to the limbus
    patches: Moves  # eight sectors, clockwise from the top, and the outermost part of the middle ring
    zoom: float  # the move of the limbus in the image. The other moves are relative to the limbus.
    squeeze: complex  # how much more oval the whole iris became, and along which axis
    bend: Array  # the quadratic terms of the pose
    faded: float = 0.0  # the part of the edge's move that was a cross-fade. It takes three views to tell.

    def __add__(self, then: "Stretch") -> "Stretch":
        return Stretch(*map(operator.add, vars(self).values(), vars(then).values()))


def measure_stages(
    views: list[IrisView], measure: Callable[[IrisView, IrisView], Stretch | None]
) -> Stretch | None:
    """The total stretch over three or more views, widest pupil first. None unless every stage stretched."""
    least = max(_LEAST_STAGE, _LEAST_OF_MOVE * (views[0].dilation - views[-1].dilation))
    stages = []
    for wide, narrow in itertools.pairwise(views):
        stage = measure(wide, narrow)
        if stage is None or stage.edge < least:
            return None
        (texture,), (error,) = stage.whole.sizes, stage.whole.errors
        if not max(least, error) <= texture <= _MOST_STAGE_SHARE * stage.edge + error:
            return None
        stages.append(stage)
    total = sum(stages[1:], stages[0])
    return replace(total, faded=total.edge * faded_share(views[0], views[len(views) // 2], views[-1]))


def measure_stretch(wide: IrisView, narrow: IrisView, widest: float = 0.0) -> Stretch | None:
    """From the view with the wider pupil to the other. None unless both show enough texture of one iris.

    `widest` is the pupil's largest recent size, which places the outer ring.
    """
    if not (fit := fit_warp(wide, narrow, max(widest, wide.boundaries.dilation))):
        return None
    whole, rings, patches = itertools.starmap(Moves, fit.mean_stretches())
    return Stretch(
        edge=wide.dilation - narrow.pupil_radius / fit.iris_radius,
        whole=whole,
        rings=rings,
        patches=patches,
        zoom=1 - fit.iris_radius / wide.boundaries.ellipses[1].r,
        squeeze=fit.squeeze,
        bend=fit.bend,
    )
