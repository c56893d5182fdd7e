"""Edits to all but the iris. A forger can make each of them, so none may count for or against an eye."""

import numpy as np
from numpy.random import Generator

from appliance.core.arrays import Array
from appliance.simulation.labelled import LabelledImage
from appliance.simulation.texture import blur, mix, ramp

_ISO_SCLERA, _ISO_LIDS = 200 / 255, 128 / 255  # the greys of ISO/IEC 19794-6's masks


def repaint_surround(picture: Array, eye: LabelledImage, rng: Generator) -> Array:
    """Everything beyond the iris is made lighter, darker or flat."""
    beyond = ramp(eye.radius - rng.triangular(0.97, 1.02, 1.18), rng.choice([0.01, 0.04, 0.12]).item())
    if rng.random() < 0.4:
        return mix(picture, picture * rng.uniform(0.7, 1.9), beyond)
    return mix(picture, rng.uniform(0.6, 1) if rng.random() < 0.75 else rng.uniform(0, 0.6), beyond)


def repaint_pupil(picture: Array, eye: LabelledImage, rng: Generator) -> Array:
    """The pupil is made darker or flat. Its glints are kept, lost, or drawn anew."""
    inside = ramp(rng.normal(-0.005, 0.015) - eye.past_pupil, rng.uniform(0.005, 0.04))
    grey = eye.iris_grey(picture)
    paint = picture * rng.uniform(0.05, 0.6) if rng.random() < 0.3 else grey * 0.55 * rng.random() ** 2
    glints = rng.random()
    if glints < 0.5:
        inside = inside * (picture < min(grey + 0.25, 0.95))
    picture = mix(picture, paint, inside)
    if glints > 0.8:
        x, y = eye.offsets(eye.boundaries.pupil)
        spot = rng.uniform(0.03, 0.08) - np.hypot(x - rng.normal(0, 0.12), y - rng.normal(0, 0.12))
        picture = mix(picture, 1.0, ramp(spot, 0.015))
    return picture


def mask(picture: Array, eye: LabelledImage, rng: Generator) -> Array:
    """As an ISO/IEC 19794-6 record of type 7 is: the sclera and the lids each become one flat grey."""
    x, y = eye.xy
    arch = 1 - (x / rng.uniform(1.5, 2.4)) ** 2
    lids = (y < -rng.uniform(0.55, 1.15) * arch) | (y > rng.uniform(0.7, 1.15) * arch)
    sclera = eye.radius > rng.uniform(0.95, 1.1)
    softness = rng.uniform(0, 1.8)
    for covered, grey in ((sclera, _ISO_SCLERA), (lids, _ISO_LIDS)):
        picture = mix(picture, grey, blur(covered.astype(np.float32), softness))
    return picture


def crop(picture: Array, eye: LabelledImage, rng: Generator) -> Array:
    """The frame ends close to the iris. Beyond that it is black, or repeats its edge as the regions do."""
    iris, (height, width) = eye.boundaries.iris, picture.shape
    above, below, before, after = iris.r * rng.uniform([0.7, 0.7, 0.85, 0.85], [1.25, 1.25, 1.8, 1.8])
    top, left = max(int(iris.y - above), 0), max(int(iris.x - before), 0)
    bottom, right = min(int(iris.y + below), height), min(int(iris.x + after), width)
    margins = ((top, height - bottom), (left, width - right))
    return np.pad(picture[top:bottom, left:right], margins, "edge" if rng.random() < 0.7 else "constant")
