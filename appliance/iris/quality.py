"""Measures a frame's quality, following ISO/IEC 29794-6. The model holds the limits that judge it."""

import math

import numpy as np

from appliance.core.arrays import Array, Image
from appliance.iris import occlusion
from appliance.iris.cover import Cover
from appliance.iris.patch import Window, foreshortening, holds, sample, without_glints
from appliance.iris.robust import middle
from appliance.iris.sheet import Sheet, scaled
from appliance.iris.texture import texture
from appliance.wire.decision import Quality
from appliance.wire.geometry import Boundaries, Circle
from appliance.wire.mask import SATURATED

_ACROSS = 10  # to either side of the pupil's edge, in hundredths of the iris radius
_DEPTHS = np.linspace(0, 1, 2 * _ACROSS + 1)
_ALL_ROUND = np.radians(np.arange(0, 360, 10))
_RAYS, _LOOKOUTS = Sheet(_DEPTHS, _ALL_ROUND), Sheet(np.zeros(1), _ALL_ROUND)
_SELDOM_COVERED = Sheet(_DEPTHS, np.radians(np.linspace(-30, 210, 32)))
_ALIGNED = np.array([0, 6, 10, 16])[:, None]  # the steep part lies between the middle two


def measure(image: Image, boundaries: Boundaries, cover: Cover | None = None) -> Quality:
    """Without a `cover`, the lids are told from the iris by their grey."""
    pupil, iris = boundaries.ellipses
    window = occlusion.box(boundaries)
    patch, pupil = window.cut(image), window.to_patch(pupil)
    lit = framed = annulus = occlusion.annulus(pupil.circle)
    if cover:
        open_, bright = cover.within(window)
        clear, glare = open_ & ~bright, open_ & bright
        lit = annulus & clear  # a lit lid says nothing of the iris's exposure
    else:
        clear, glare = occlusion.between_lids(patch, boundaries), np.zeros_like(annulus)
    usable = clear & (patch < SATURATED)
    if not holds(image, iris.x, iris.y, iris.a):
        in_frame = _in_frame(window, image)
        usable, framed = usable & in_frame, annulus & in_frame
    area, greys = _count(annulus) or 1, patch[lit]
    brightness = middle((greys if greys.size else patch).astype(np.float32))  # floats sort faster
    sharpness, contrast = pupil_edge(image, boundaries, cover)
    return Quality(
        usable_area=round(_count(usable & annulus) / area, 3),
        in_frame=round(_count(framed) / area, 3),
        sharpness=round(sharpness, 3),
        pupil_contrast=round(contrast, 3),
        brightness=round(brightness / 255, 3),
        iris_radius=round(iris.r, 1),
        dilation=round(boundaries.dilation, 3),
        texture=round(texture(patch, pupil, usable), 4),
        glare=round(_count(glare & annulus) / area, 3),
        off_axis=round(math.degrees(math.acos(iris.b / iris.a)), 1),
    )


def pupil_edge(image: Image, boundaries: Boundaries, cover: Cover | None = None) -> tuple[float, float]:
    """Its sharpness and its contrast.

    Sharpness is the share of the step from pupil to iris that falls within 4% of the iris radius. Every
    eye has this edge, so unlike spectral power it does not depend on the iris's texture.
    """
    profiles = _profiles(image, boundaries, cover)
    # Rays are aligned on their own edges, since a pupil is never quite round, then pooled against noise.
    steepest = (profiles[10:-6] - profiles[6:-10]).argmax(axis=0)
    aligned = profiles[steepest + _ALIGNED, np.arange(steepest.size)]
    steep, whole = middle(aligned[2] - aligned[1]), middle(aligned[3] - aligned[0])
    inside, outside = profiles[4], profiles[-5]
    contrast = middle((outside - inside) / np.maximum(np.maximum(inside, outside), 1))
    return min(max(steep / max(whole, 1), 0.0), 1.0), contrast


def _profiles(image: Image, boundaries: Boundaries, cover: Cover | None) -> Array:
    """The greys across the pupil's edge, with a column for each ray that is in view."""
    pupil, (outline, iris) = boundaries.pupil, boundaries.ellipses
    unit, terms = iris.r / 100, outline.terms
    radius = pupil.r / unit
    size = 2 * int(radius + _ACROSS + 2)
    window = Window(Circle(pupil.x, pupil.y, unit), size / 2, size, foreshortening(terms))
    centre = window.centre
    band = (centre, centre, radius - _ACROSS, 0, 0), (centre, centre, radius + _ACROSS, 0, 0)
    x, y = (_RAYS if cover else _SELDOM_COVERED).between(*band)
    profiles = sample(without_glints(window.cut(image), 3), x, y).astype(np.float32)
    if not cover:
        return profiles
    beyond = scaled(terms, 1 + 0.08 / boundaries.dilation)
    x, y = _LOOKOUTS.between(beyond, beyond)
    in_view = profiles.compress(cover.hidden_at(x, y)[0] < 0, axis=1)
    return in_view if in_view.size else profiles


def _count(mask: Array) -> int:
    return int(np.count_nonzero(mask))


def _in_frame(window: Window, image: Image) -> Array:
    axis, p = (np.arange(window.size) - window.centre) / window.scale, window.foreshortening[0]
    y, x = window.around.y + (1 - p) * axis, window.around.x + (1 + p) * axis
    return np.outer((y > -0.5) & (y < image.shape[0] - 0.5), (x > -0.5) & (x < image.shape[1] - 0.5))
